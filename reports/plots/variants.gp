# $data: the choice, SQNR, 1 for the recipe's own, a label.
eval picture(500, 270)
stats $data using 2 nooutput
set xlabel "SQNR, dB"
set xrange [(STATS_min < 0 ? STATS_min : 0):(STATS_max > 1 ? STATS_max : 1) * 1.08]
set yrange [STATS_records - 0.4:-0.6]
set ytics scale 0
set grid noytics
set style fill solid 0.45 noborder
plot $data using ($2 / 2):0:(abs($2) / 2):(0.38):($3 > 0 ? 2 : 6):ytic(1) with boxxyerror linecolor variable notitle, \
     $data using (0):0:4 with labels left offset 0.6, 0 font ",12" notitle
