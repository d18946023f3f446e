# $data: bytes moved; GB/s of the backend, the ceiling and the peer; the scheme's, backend's and peer's names.
# Variables: has_peer.
eval picture(440, 330)
stats $data using (scheme = strcol(5), backend = strcol(6), peer = strcol(7), $1) nooutput
set title scheme
set logscale x
set xlabel "bytes read and written"
set ylabel "GB/s"
set format x "%.0s %cB"
set yrange [0:*]
set key below font ",11"
plot $data using 1:3 smooth unique with lines linetype 8 dashtype 2 title "ceiling", \
     $data using 1:2 smooth unique with linespoints linetype 1 title backend, \
     for [i = 1:has_peer] $data using 1:4 smooth unique with linespoints linetype 2 title peer
