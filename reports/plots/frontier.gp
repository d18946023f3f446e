# $data: label; bits and SQNR of the point; the label's place; 1 for the best of its width.
eval picture(1000, 600)
stats $data using 2 name "BITS" nooutput
stats $data using 3 name "SQNR" nooutput
stats $data using 4 name "RIGHT" nooutput
stats $data using 5 name "LABEL" nooutput
size(bits) = bits * megabytes_a_bit
set xlabel "size in MB, scales included"
set x2label "bits per element"
set link x2 via x / megabytes_a_bit inverse x * megabytes_a_bit
set x2tics 1 nomirror
set ylabel (of_outputs ? "SQNR of the layers' outputs, on real activations, dB" : "SQNR of the weights alone, dB")
set xrange [size(BITS_min - 0.25):size(RIGHT_max + 0.36 * (RIGHT_max - BITS_min + 0.4))]
set yrange [(LABEL_min < SQNR_min ? LABEL_min : SQNR_min) - 1.5:(LABEL_max > SQNR_max ? LABEL_max : SQNR_max) + 1.5]
set key top left Left reverse
plot $data using (size($2)):3:(size($4 - $2)):($5 - $3) with vectors nohead linecolor "#b8c0cc" linewidth 1 notitle, \
     $data using (size($2)):3 with points linetype 1 notitle, \
     $data using (size($2)):($6 > 0 ? $3 : NaN) with points linetype 2 pointsize 1 title "the best of its width", \
     $data using (size($4)):5:1 with labels left offset 0.4, 0 notitle
