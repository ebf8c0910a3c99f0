# One lane with two GenICam cameras and an Arduino. docs/configuration.md explains each setting,
# docs/cameras.md the cameras', and docs/commissioning.md how to measure them.
format: 1
name: lane 1
recipe: apple
state_dir: /var/lib/station/lane1

board:
  port: /dev/serial/by-id/usb-Arduino_Uno-if00

belt:
  speed_mm_s: 600
  counts_per_mm: 2

stations:
  - offset_mm: 150  # above the belt
    trigger_output: 0
    # calibration: lane1-above.yaml
    camera:
      driver: genicam
      serial: "00000001"
      pixel_format: BayerRG8
      exposure_us: 200
      gain_db: 0
      # white_balance: [1.6, 1, 2.1]  # `station check` gives the camera's present ratios
      # link: eth1                    # the same name for cameras that share a port
  - offset_mm: 350  # below, through the gap in the carrier
    trigger_output: 1
    # calibration: lane1-below.yaml
    camera:
      driver: genicam
      serial: "00000002"
      pixel_format: BayerRG8
      exposure_us: 200
      gain_db: 0
      # white_balance: [1.6, 1, 2.1]  # `station check` gives the camera's present ratios
      # link: eth1                    # the same name for cameras that share a port

# The push motor throws out rejects. Fruit that no motor takes ride on to recheck.
outlets:
  reject: {output: 2, offset_mm: 700, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [reject]}
  premium: {output: 3, offset_mm: 950, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [premium]}
  first: {output: 4, offset_mm: 1200, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [first]}
  second: {output: 5, offset_mm: 1450, width_mm: 90, lag_ms: 30, pulse_ms: 50, grades: [second]}
