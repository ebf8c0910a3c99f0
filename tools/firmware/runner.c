/* An ATmega328P under simavr, as a library that the tests step cycle by cycle. */
#include <avr_extint.h>
#include <avr_ioport.h>
#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define CYCLES_PER_BYTE 320 /* ten bits at 500000 baud */
#define PORT_REGISTERS 0x23 /* PIN, DDR and PORT of B, then of C, then of D */
#define BUFFER 65536

struct edge {
    uint64_t cycle;
    uint32_t driven, high; /* ports B, C and D, from the low byte up */
};

struct runner {
    avr_t *avr;
    uint8_t in[BUFFER], out[BUFFER];
    uint16_t in_head, in_tail;
    size_t out_size, edge_count;
    bool uart_full;
    uint64_t next_byte_cycle;
    struct edge last, edges[BUFFER];
};

static void on_uart(avr_irq_t *irq, uint32_t value, void *context) {
    struct runner *r = context;
    if (irq->irq != UART_IRQ_OUTPUT) r->uart_full = irq->irq == UART_IRQ_OUT_XOFF && value;
    else if (r->out_size < BUFFER) r->out[r->out_size++] = value;
}

static avr_irq_t *uart(struct runner *r, int which) {
    return avr_io_getirq(r->avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}

static void undo_defaults(struct runner *r) {
    /* Or simavr takes a pin that was low before the firmware set it up as an endless interrupt. */
    avr_extint_set_strict_lvl_trig(r->avr, 0, 0);
    avr_extint_set_strict_lvl_trig(r->avr, 1, 0);
    uint32_t flags = 0; /* no echo to the console, and no sleeping when polled */
    avr_ioctl(r->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
}

struct runner *runner_open(const char *elf) {
    elf_firmware_t firmware = {0};
    if (elf_read_firmware(elf, &firmware)) return NULL;
    struct runner *r = calloc(1, sizeof *r);
    r->avr = avr_make_mcu_by_name("atmega328p");
    avr_init(r->avr);
    firmware.frequency = 16000000;
    avr_load_firmware(r->avr, &firmware);
    undo_defaults(r);
    for (int which = UART_IRQ_OUTPUT; which <= UART_IRQ_OUT_XOFF; which++)
        avr_irq_register_notify(uart(r, which), on_uart, r);
    return r;
}

void runner_close(struct runner *r) {
    avr_terminate(r->avr);
    free(r);
}

void runner_reset(struct runner *r) {
    avr_reset(r->avr);
    undo_defaults(r);
    r->uart_full = false;
}

/* Hold port D's inputs at these levels, as an outside circuit does against the pull-ups. */
void runner_set_inputs(struct runner *r, uint8_t mask, uint8_t levels) {
    avr_ioport_external_t held = {.name = 'D', .mask = mask, .value = levels};
    avr_ioctl(r->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &held);
    for (int pin = 7; pin >= 0; pin--)
        if (mask >> pin & 1)
            avr_raise_irq(avr_io_getirq(r->avr, AVR_IOCTL_IOPORT_GETIRQ('D'), pin), levels >> pin & 1);
}

uint8_t *runner_memory(struct runner *r) { return r->avr->data; }

void runner_write(struct runner *r, const uint8_t *bytes, size_t size) {
    while (size--) r->in[r->in_head++] = *bytes++;
}

size_t runner_read(struct runner *r, uint8_t *bytes) {
    size_t size = r->out_size;
    memcpy(bytes, r->out, size);
    r->out_size = 0;
    return size;
}

/* Run to a cycle, and point `edges` at each change of the output pins meanwhile. -1 on a crash. */
long runner_run(struct runner *r, uint64_t until, struct edge **edges) {
    const uint8_t *ports = r->avr->data + PORT_REGISTERS;
    *edges = r->edges;
    r->edge_count = 0;
    while (r->avr->cycle < until) {
        if (r->in_tail != r->in_head && !r->uart_full && r->avr->cycle >= r->next_byte_cycle) {
            avr_raise_irq(uart(r, UART_IRQ_INPUT), r->in[r->in_tail++]);
            r->next_byte_cycle = r->avr->cycle + CYCLES_PER_BYTE;
        }
        if (avr_run(r->avr) >= cpu_Done) return -1;
        uint32_t driven = ports[1] | ports[4] << 8 | ports[7] << 16;
        uint32_t high = (ports[2] | ports[5] << 8 | ports[8] << 16) & driven;
        if ((driven != r->last.driven || high != r->last.high) && r->edge_count < BUFFER)
            r->edges[r->edge_count++] = r->last = (struct edge){r->avr->cycle, driven, high};
    }
    return r->edge_count;
}
