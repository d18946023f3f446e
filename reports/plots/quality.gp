# $data: a block for each recipe, with its label and MB; then KL and its bounds, for weights alone and with activations.
eval picture(1000, 560)
stats $data using 2 name "SIZE" nooutput
array names[series]
do for [i = 1:series] { stats $data index (i - 1) using (names[i] = strcol(1), 1):(1) nooutput }
margin = 0.08 * (SIZE_max - SIZE_min) + 0.01 * SIZE_max
set xrange [SIZE_min - margin:SIZE_max + margin]
set xlabel "size of the whole model, MB"
set ylabel "KL divergence from the unquantized model (lower is better)"
set logscale y
set format y "%g"
set ytics add (0.002, 0.005, 0.02, 0.05, 0.2, 0.5, 2, 5)
set autoscale yfix
set offsets 0, 0, graph 0.06, graph 0.06
set key outside right top Left reverse
set errorbars 0.6
plot for [i = 1:series] $data index (i - 1) using 2:3:4:5 with yerrorbars linetype i linewidth 1 pointtype 6 pointsize 1 notitle, \
     for [i = 1:series] $data index (i - 1) using 2:6:7:8 with yerrorbars linetype i linewidth 1 pointtype 7 pointsize 1 notitle, \
     for [i = 1:series] keyentry with points linetype i pointtype 5 pointsize 1 title names[i], \
     keyentry title " ", \
     keyentry with points linecolor "black" pointtype 6 pointsize 1 title "weights alone", \
     keyentry with points linecolor "black" pointtype 7 pointsize 1 title "with activations"
