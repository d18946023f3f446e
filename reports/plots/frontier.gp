# $data: label; bits and SQNR of the point; the label's place; 1 for the best of its width.
eval picture(1000, 600)
stats $data using 2 name "BITS" nooutput
stats $data using 3 name "SQNR" nooutput
stats $data using 4 name "RIGHT" nooutput
stats $data using 5 name "LABEL" nooutput
set xlabel "bits per element, scales included"
set ylabel "signal to quantization noise, dB"
set xrange [BITS_min - 0.25:RIGHT_max + 0.36 * (RIGHT_max - BITS_min + 0.4)]
set yrange [(LABEL_min < SQNR_min ? LABEL_min : SQNR_min) - 1.5:(LABEL_max > SQNR_max ? LABEL_max : SQNR_max) + 1.5]
set key top left Left reverse
plot $data using 2:3:($4 - $2):($5 - $3) with vectors nohead linecolor "#b8c0cc" linewidth 1 notitle, \
     $data using 2:3 with points linetype 1 notitle, \
     $data using 2:($6 > 0 ? $3 : NaN) with points linetype 2 pointsize 1 title "the best of its width", \
     $data using 4:5:1 with labels left offset 0.4, 0 notitle
