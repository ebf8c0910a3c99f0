# make              builds build/station.hex
# make flash PORT=/dev/ttyACM0      (add BOOT_BAUD=57600 for a Nano with the old bootloader)
# make runner       builds the library with which the tests run the firmware under simavr

BUILD ?= build
PORT ?= /dev/ttyACM0
BOOT_BAUD ?= 115200
SOURCES := main.c link.c pins.c
WARNINGS := -Wall -Wextra -Werror

.PHONY: all flash runner

all: $(BUILD)/station.hex

$(BUILD)/station.elf: $(SOURCES) link.h pins.h
	mkdir -p $(BUILD)
	avr-gcc -mmcu=atmega328p -DF_CPU=16000000UL -std=gnu11 -O2 $(WARNINGS) -o $@ $(SOURCES)
	avr-size $@

$(BUILD)/station.hex: $(BUILD)/station.elf
	avr-objcopy -O ihex -R .eeprom $< $@

flash: $(BUILD)/station.hex
	avrdude -p atmega328p -c arduino -P $(PORT) -b $(BOOT_BAUD) -U flash:w:$<:i

runner: $(BUILD)/runner.so

$(BUILD)/runner.so: runner.c
	mkdir -p $(BUILD)
	$(CC) -shared -fPIC -O2 $(WARNINGS) -isystem /usr/include/simavr -o $@ $< -lsimavr
