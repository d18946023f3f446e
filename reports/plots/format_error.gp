# $data: recipe, SQNR on normal data or the user's, SQNR on heavy tails. Variables: rows, from_file.
eval picture(1000, 110 + 19 * rows)
set xlabel "signal to quantization noise, dB"
set xrange [0:*]
set yrange [-0.8:rows - 0.2]
set offsets 0, 2, 0, 0
set key above
if (from_file) {
    plot $data using 2:0:ytic(1) with points linetype 1 title "mean over the file's tensors"
} else {
    plot $data using 2:0:ytic(1) with points linetype 1 title "normal", \
         $data using 3:0:ytic(1) with points linetype 2 title "heavy tails"
}
