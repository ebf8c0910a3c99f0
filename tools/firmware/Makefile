# make              builds build/station.hex
# make flash PORT=/dev/ttyACM0
# make bootloader   burns Optiboot through an ISP programmer, which is ISP=usbasp by default
# make runner       builds the library with which the tests run the firmware under simavr

BUILD ?= build
PORT ?= /dev/ttyACM0
ISP ?= usbasp
OPTIBOOT ?= /usr/share/arduino/hardware/arduino/avr/bootloaders/optiboot/optiboot_atmega328.hex
SOURCES := main.c link.c pins.c
WARNINGS := -Wall -Wextra -Werror

.PHONY: all flash bootloader runner

all: $(BUILD)/station.hex

$(BUILD)/station.elf: $(SOURCES) link.h pins.h
	mkdir -p $(BUILD)
	avr-gcc -mmcu=atmega328p -DF_CPU=16000000UL -std=gnu11 -O2 $(WARNINGS) -o $@ $(SOURCES)
	avr-size $@

$(BUILD)/station.hex: $(BUILD)/station.elf
	avr-objcopy -O ihex -R .eeprom $< $@

# Only Optiboot answers at 115200 baud. The old bootloader never gets over a watchdog reset.
flash: $(BUILD)/station.hex
	avrdude -p atmega328p -c arduino -P $(PORT) -b 115200 -U flash:w:$<:i || { \
	    echo "Flashing failed. Check PORT, and stop the service. A Nano with the old bootloader" \
	        "needs Optiboot first: make bootloader. See docs/wiring.md." >&2; exit 1; }

# The fuses and lock bits are an Uno's, from the Arduino core's boards.txt.
bootloader: $(OPTIBOOT)
	avrdude -p atmega328p -c $(ISP) -e -U lfuse:w:0xFF:m -U hfuse:w:0xDE:m -U efuse:w:0xFD:m \
	    -U flash:w:$<:i -U lock:w:0xCF:m

runner: $(BUILD)/runner.so

$(BUILD)/runner.so: runner.c
	mkdir -p $(BUILD)
	$(CC) -shared -fPIC -O2 $(WARNINGS) -isystem /usr/include/simavr -o $@ $< -lsimavr
