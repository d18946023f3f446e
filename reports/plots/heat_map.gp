# $data has three blocks: column, row and dB; row and recipe; the middle, the start and the name of each kind of layer.
# Variables: rows, cols.
eval picture(1000, 170 + 21 * rows)
set xrange [-0.5:cols - 0.5]
set yrange [rows - 0.5:-0.5]
set cbrange [-4:4]
set cblabel "dB"
set cbtics 2
set palette defined (-4 "#8c1c06", -1.5 "#e8804a", 0 "#f7f7f7", 1.5 "#74b3d8", 4 "#0b4f8a")
set xtics rotate by 35 right scale 0 font ",11"
set ytics scale 0
set bmargin 8
set lmargin 20
unset grid
unset key
plot $data index 0 using 1:2:3 with image, \
     $data index 1 using (-0.5):1:ytic(2) with dots linecolor "white", \
     $data index 2 using 1:(rows - 0.5):xtic(3) with dots linecolor "white", \
     $data index 2 using 2:(-0.5):(0):(rows) with vectors nohead linecolor "#5b6576" linewidth 0.6
