# Two lanes of rollers under one camera, on the reference board. docs/rollers.md says how to
# measure each setting. Offsets run from the cup sensor, which is wired as the photo-eye.
format: 1
name: roller line
recipe: apple
state_dir: /var/lib/station/rollers

board:
  port: /dev/serial/by-id/usb-Arduino_Uno-if00

belt:
  speed_mm_s: 760  # 8 cups a second
  counts_per_mm: 2

rollers:
  pitch_mm: 95
  view_mm: 1200
  lanes_mm: [-55, 55]
  least_seen_pct: 60

stations:
  - offset_mm: 790
    trigger_output: 0
    calibration: rollers-above.yaml
    camera:
      driver: genicam
      serial: "00000001"
      pixel_format: BayerRG8
      exposure_us: 200
      delay_ms: [35, 60]
      travel: right

# Each outlet has a drop in each lane. The board has eight outputs, so two grades share one.
outlets:
  reject: {outputs: [1, 2], offset_mm: 1900, width_mm: 50, lag_ms: 25, pulse_ms: 40, grades: [reject]}
  premium: {outputs: [3, 4], offset_mm: 2200, width_mm: 50, lag_ms: 25, pulse_ms: 40, grades: [premium]}
  market: {outputs: [5, 6], offset_mm: 2500, width_mm: 50, lag_ms: 25, pulse_ms: 40, grades: [first, second]}
