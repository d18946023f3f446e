# $data: N x K; µs of the backend and of the peer; their names.
eval picture(440, 300)
stats $data using (backend = strcol(4), peer = strcol(5), $2) nooutput
set style fill solid noborder
set boxwidth 0.36
set xlabel "N x K"
set ylabel "µs"
set xtics font ",11"
set xrange [-0.6:STATS_records - 0.4]
set yrange [0:*]
set key above font ",11"
plot $data using ($0 - 0.19):2 with boxes linetype 1 title backend, \
     $data using ($0 + 0.19):3 with boxes linetype 2 title peer, \
     $data using 0:(0):xtic(1) with dots linetype 8 notitle
