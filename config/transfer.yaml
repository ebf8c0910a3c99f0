# A simulated rig on which each fruit waits at station 2 until it is graded, and the push motor
# then moves it onto the sorting belt. The outlets' offsets are measured from that push.
format: 1
name: transfer rig
recipe: apple
state_dir: ../state/transfer

board: {port: simulated}
belt: {speed_mm_s: 400, counts_per_mm: 4}
stations:
  - {offset_mm: 100, trigger_output: 0, camera: {driver: simulated}}
  - {offset_mm: 250, trigger_output: 1, camera: {driver: simulated}}
transfer: {output: 2, lag_ms: 30, pulse_ms: 80, timeout_ms: 500}
outlets:
  reject: {output: 3, offset_mm: 300, width_mm: 90, lag_ms: 30, pulse_ms: 60, grades: [reject]}
  premium: {output: 4, offset_mm: 550, width_mm: 90, lag_ms: 30, pulse_ms: 60, grades: [premium]}
  # Two grades share this outlet.
  market: {output: 5, offset_mm: 800, width_mm: 90, lag_ms: 30, pulse_ms: 60, grades: [first, second]}

simulation:
  rate_per_s: 2
