# $data: the shape, or of a product N x K; then for the backend and for each peer, its time over the backend's, and its name.
# Variables: bars, products.
eval picture(440, 330)
array names[bars]
do for [i = 1:bars] {
    stats $data using (names[i] = strcol(2 * i + 1), 1) nooutput
}
width = 0.8 / bars
set style fill solid noborder
set boxwidth 0.92 * width
set xlabel (products ? "N x K" : "shape")
set ylabel "time, with the backend's as 1"
set xtics font ",11"
set xrange [-0.6:STATS_records - 0.4]
set yrange [0:*]
set key above font ",11"
plot for [i = 1:bars] $data using ($0 + (i - 0.5) * width - 0.4):(column(2 * i)) with boxes linetype i title names[i], \
     $data using 0:(0):xtic(1) with dots linetype 8 notitle
