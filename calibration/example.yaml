# What `station calibrate` writes, here for an imaginary camera 150 mm above the belt.
# Make your own: this one is right for no real camera.
format: 2
mm_per_px: 0.085
camera_height_mm: 150
view: above
camera_serial: "00000001"
frame_px: [2592, 1944]
