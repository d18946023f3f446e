# $data, a block for each recipe: name, log2 of the error over the tensor's RMS, percent. Variables: series.
eval picture(500, 360)
set xlabel "log2 of |error| / the tensor's RMS"
set ylabel "% of elements"
set yrange [0:*]
set xrange [-15:1]
set key top left Left reverse font ",11" samplen 1.5
set offsets 0, 0, graph 0.15, 0
plot for [i = 0:series - 1] $data index i using 2:(name = strcol(1), $3) with histeps linetype i + 1 linewidth 1.5 title name
