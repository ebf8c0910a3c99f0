# Two lanes of rollers on a PLC, with a weigh cell and twelve drops. docs/plc.md has the PLC's
# side, and docs/packing.md the cartons. Offsets run from the cup sensor.
format: 1
name: packhouse
recipe: apple-packed
state_dir: /var/lib/station/packhouse

board:
  port: 192.0.2.10:502  # an example address, which reaches nothing
  plc: {modbus: tcp, unit: 1, first_register: 0, scan_ms: 2}

belt:
  speed_mm_s: 760  # 8 cups a second
  counts_per_mm: 2

rollers:
  pitch_mm: 95
  view_mm: 1200
  lanes_mm: [-55, 55]

stations:
  - offset_mm: 790
    trigger_output: 0
    calibration: packhouse-above.yaml
    camera:
      driver: genicam
      serial: "00000001"
      pixel_format: BayerRG8
      exposure_us: 200
      delay_ms: [35, 60]
      travel: right

weigher:
  offset_mm: 1710
  cups: 200
  drift_g: 5

# Each pair fills one carton while the other is changed. Premium fruit that no tray takes join
# the first grade, and the outlets with no fill are bins.
outlets:
  reject:
    {<<: &drop {width_mm: 50, lag_ms: 25, pulse_ms: 40}, outputs: [1, 2], offset_mm: 2280,
     grades: [reject]}
  premium-80a:
    {<<: *drop, outputs: [3, 4], offset_mm: 2850, lamp: 1,
     grades: [premium], sizes: ["80"], colours: [red], fill_count: 80}
  premium-80b:
    {<<: *drop, outputs: [5, 6], offset_mm: 3420, lamp: 2,
     grades: [premium], sizes: ["80"], colours: [red], fill_count: 80}
  premium-100a:
    {<<: *drop, outputs: [7, 8], offset_mm: 3990, lamp: 3,
     grades: [premium], sizes: ["100"], colours: [red], fill_count: 100}
  premium-100b:
    {<<: *drop, outputs: [9, 10], offset_mm: 4560, lamp: 4,
     grades: [premium], sizes: ["100"], colours: [red], fill_count: 100}
  premium-125a:
    {<<: *drop, outputs: [11, 12], offset_mm: 5130, lamp: 5,
     grades: [premium], sizes: ["125"], colours: [red], fill_count: 125}
  premium-125b:
    {<<: *drop, outputs: [13, 14], offset_mm: 5700, lamp: 6,
     grades: [premium], sizes: ["125"], colours: [red], fill_count: 125}
  first-a:
    {<<: *drop, outputs: [15, 16], offset_mm: 6270, lamp: 7,
     grades: [premium, first], fill_kg: 18}
  first-b:
    {<<: *drop, outputs: [17, 18], offset_mm: 6840, lamp: 8,
     grades: [premium, first], fill_kg: 18}
  small:
    {<<: *drop, outputs: [19, 20], offset_mm: 7410,
     grades: [premium, first, second], sizes: ["163", "216"]}
  second-a:
    {<<: *drop, outputs: [21, 22], offset_mm: 7980,
     grades: [second], share: 2}
  second-b:
    {<<: *drop, outputs: [23, 24], offset_mm: 8550,
     grades: [second], share: 1}
