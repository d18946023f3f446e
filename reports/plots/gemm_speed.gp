# $data, a block for each family of shapes: name, M, TFLOP/s. Variables: series.
eval picture(1000, 440)
set logscale x 2
set logscale y
set xlabel "M"
set ylabel "TFLOP/s"
set key outside right top font ",11"
plot for [i = 0:series - 1] $data index i using 2:(name = strcol(1), $3) smooth unique with linespoints linetype i + 1 title name
