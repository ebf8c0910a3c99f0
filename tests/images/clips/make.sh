#!/bin/sh
# Makes these clips again. Each is two frames of one apple's red beside another's green.
cd "$(dirname "$0")" || exit
clip() { # its name, primaries, transfer, matrix, range and pixel format
    ffmpeg -v error -y -f lavfi -i "color=0xb43223:32x32,format=rgb24,pad=64:32:0:0:0x8caa32" \
        -vf "zscale=pin=709:tin=709:p=$2:t=$3:m=$4:r=$5:npl=203:agamma=0,format=$6" -frames 2 \
        -color_primaries "$2" -color_trc "$3" -colorspace "$4" -color_range "$5" \
        -c:v libx265 -x265-params log-level=none:info=0:crf=8 -fflags +bitexact "$1"
}
clip hlg.mov bt2020 arib-std-b67 bt2020nc tv yuv420p10le
clip hlg.mkv bt2020 arib-std-b67 bt2020nc tv yuv420p10le
clip hlg-8-bit.mp4 bt2020 arib-std-b67 bt2020nc tv yuv420p
clip pq-full-range.mp4 bt2020 smpte2084 bt2020nc pc yuv420p10le
clip p3.mp4 smpte432 bt709 bt709 tv yuv420p
clip sdr.mkv bt709 bt709 bt709 tv yuv420p
clip sdr-10-bit.mov bt709 bt709 bt709 tv yuv420p10le
clip sdr-full-range.mp4 bt709 bt709 bt709 pc yuv420p
ffmpeg -v error -y -i sdr-full-range.mp4 -c copy -metadata:s:v rotate=90 sdr-turned.mp4
