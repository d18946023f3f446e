# $data, a block for each op: name, bytes moved, GB/s. Variables: series.
eval picture(1000, 420)
set logscale xy
set xlabel "bytes read and written"
set ylabel "GB/s"
set format x "%.0s %cB"
set key outside right top
plot for [i = 0:series - 1] $data index i using 2:(name = strcol(1), $3) with linespoints linetype i + 1 title name
