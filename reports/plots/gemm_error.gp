# $data, a block for each accumulator and promotion interval: name, K, relative error. Variables: series.
eval picture(1000, 440)
set logscale x 2
set logscale y
set format y "%.0e"
set xlabel "K"
set ylabel "relative error"
set key outside right top font ",11"
plot for [i = 0:series - 1] $data index i using 2:(name = strcol(1), $3) smooth unique with linespoints linetype i + 1 title name
