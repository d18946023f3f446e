# Comes before every plot. Labels come from $data, where gnuplot never reads them as commands or markup.
set encoding utf8
set datafile separator tab
picture(width, height) = sprintf('set terminal svg size %d,%d font "sans-serif,13" noenhanced background "white"', width, height)
set border 3 linecolor "#5b6576"
set tics nomirror textcolor "#1c2330"
set grid linetype 1 linecolor "#e3e7ee"
# Okabe and Ito's colours, which stay apart under colour blindness.
set linetype 1 linecolor "#0072B2" linewidth 2 pointtype 7
set linetype 2 linecolor "#D55E00" linewidth 2 pointtype 5
set linetype 3 linecolor "#009E73" linewidth 2 pointtype 9
set linetype 4 linecolor "#CC79A7" linewidth 2 pointtype 13
set linetype 5 linecolor "#E69F00" linewidth 2 pointtype 11
set linetype 6 linecolor "#56B4E9" linewidth 2 pointtype 15
set linetype 7 linecolor "#000000" linewidth 2 pointtype 6
set linetype 8 linecolor "#999999" linewidth 2 pointtype 4
set linetype cycle 8
set grid linewidth 1
set pointsize 0.7
