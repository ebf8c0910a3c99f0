#include "link.h"

#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <string.h>

#include "pins.h"

#define VERSION 1
#define BAUD 500000UL
#define HEADER 3
#define CRC_SIZE 4
#define MAX_FRAME 24
#define EVENTS 40
#define WINDOW 32
#define RESEND_US 30000UL

enum { END = 0xC0, ESC = 0xDB, ESC_END, ESC_ESC };

/* Rings of 256 and 64 bytes, whose indices wrap by themselves or by a mask. */
static volatile uint8_t received[256], received_head, sending[64], sending_tail;
static volatile uint8_t received_tail, sending_head;

static union { uint8_t bytes[MAX_FRAME]; struct command command; } frame;
static uint8_t frame_size;
static bool escaped;

static struct event events[EVENTS];
static uint8_t oldest, backlog;
static uint8_t first_sequence, sent, next_to_send, expected;
static uint32_t session, sent_at;
static bool owes_ack, owes_welcome = true;
static uint16_t boot_id;
static uint8_t queue_depth;

ISR(USART_RX_vect) {
    uint8_t byte = UDR0;
    if ((uint8_t)(received_head + 1) != received_tail) received[received_head++] = byte;
}

ISR(USART_UDRE_vect) {
    if (sending_tail == sending_head) UCSR0B &= ~_BV(UDRIE0);
    else UDR0 = sending[sending_tail++ % sizeof sending];
}

static uint32_t crc32(const uint8_t *bytes, uint8_t size) {
    static const uint32_t nibbles[16] PROGMEM = {
        0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC, 0x76DC4190, 0x6B6B51F4,
        0x4DB26158, 0x5005713C, 0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
        0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C,
    };
    uint32_t crc = 0xFFFFFFFF;
    while (size--) {
        crc ^= *bytes++;
        crc = crc >> 4 ^ pgm_read_dword(&nibbles[crc & 15]);
        crc = crc >> 4 ^ pgm_read_dword(&nibbles[crc & 15]);
    }
    return ~crc;
}

static void put(uint8_t byte) {
    sending[sending_head % sizeof sending] = byte;
    sending_head++;
}

static void send(uint8_t type, uint8_t sequence, const void *fields, uint8_t size) {
    uint8_t bytes[MAX_FRAME] = {type, sequence, expected};
    memcpy(bytes + HEADER, fields, size);
    uint32_t crc = crc32(bytes, HEADER + size);
    memcpy(bytes + HEADER + size, &crc, CRC_SIZE);
    put(END);
    for (uint8_t i = 0; i < HEADER + size + CRC_SIZE; i++) {
        if (bytes[i] == END || bytes[i] == ESC) put(ESC);
        put(bytes[i] == END ? ESC_END : bytes[i] == ESC ? ESC_ESC : bytes[i]);
    }
    put(END);
    UCSR0B |= _BV(UDRIE0);
}

static int8_t size_of(uint8_t type) {
    switch (type) {
    case HELLO: return 5;
    case ACK: case ARM: case DISARM: case RESET: return 0;
    case CONFIGURE: return sizeof(struct configure);
    case SET_OUTPUT: return sizeof(struct set_output);
    case PING: return sizeof(struct ping);
    case FIRE: return sizeof(struct fire);
    case CANCEL: return 3;
    case RELEASE: return 2;
    default: return -1;
    }
}

/* Unescape the waiting bytes, up to the end of one frame. True if that frame is sound. */
static bool read_frame(void) {
    for (uint8_t budget = 32; budget && received_tail != received_head; budget--) {
        uint8_t byte = received[received_tail++];
        if (byte == END) {
            uint8_t size = frame_size;
            frame_size = escaped = 0;
            int8_t fields = size_of(frame.command.type);
            if (fields < 0 || size != HEADER + fields + CRC_SIZE) continue;
            uint32_t crc = crc32(frame.bytes, HEADER + fields);
            return !memcmp(&crc, frame.bytes + HEADER + fields, CRC_SIZE);
        }
        if (byte == ESC) {
            escaped = true;
            continue;
        }
        if (escaped) byte = byte == ESC_END ? END : ESC;
        escaped = false;
        if (frame_size < MAX_FRAME) frame.bytes[frame_size++] = byte; /* no command is this long */
    }
    return false;
}

void link_start(uint16_t id, uint8_t depth) {
    boot_id = id;
    queue_depth = depth;
    UCSR0A = _BV(U2X0);
    UBRR0 = F_CPU / 8 / BAUD - 1;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

const struct command *link_receive(uint32_t now) {
    const struct command *command = &frame.command;
    if (!read_frame()) return NULL;
    if (command->type == HELLO || !session) owes_welcome = true;
    if (command->type == HELLO) {
        uint32_t asked = command->hello.session;
        if (command->hello.version != VERSION || !asked || asked == session) return NULL;
        link_end_session();
        session = asked;
        return command;
    }
    if (!session) return NULL;

    uint8_t acknowledged = command->expected - first_sequence;
    if (acknowledged && acknowledged <= sent) {
        oldest = (oldest + acknowledged) % EVENTS;
        backlog -= acknowledged;
        sent -= acknowledged;
        next_to_send = next_to_send > acknowledged ? next_to_send - acknowledged : 0;
        first_sequence = command->expected;
        sent_at = now;
    }
    if (command->type == ACK) return NULL;
    owes_ack = true;
    /* The other half of the ring is kept for what the belt does, which cannot be made to wait. */
    if (command->sequence != expected || backlog >= EVENTS / 2) return NULL;
    expected++;
    return command;
}

void link_transmit(uint32_t now) {
    if ((uint8_t)(sending_head - sending_tail) > sizeof sending - 2 * (MAX_FRAME - 4)) return;
    if (sent && now - sent_at >= RESEND_US) next_to_send = 0;
    if (owes_welcome) {
        struct { uint8_t version; uint32_t session, boot_id; uint8_t depth, outputs; } welcome = {
            VERSION, session, boot_id, queue_depth, OUTPUTS,
        };
        send(WELCOME, 0, &welcome, sizeof welcome);
        owes_welcome = false;
    } else if (next_to_send < backlog && next_to_send < WINDOW) {
        const struct event *event = &events[(oldest + next_to_send) % EVENTS];
        if (!next_to_send) sent_at = now;
        send(event->type, first_sequence + next_to_send, &event->position, event->type == OUTCOME ? 12 : 11);
        if (++next_to_send > sent) sent = next_to_send;
        owes_ack = false;
    } else if (owes_ack) {
        send(ACK, 0, "", 0);
        owes_ack = false;
    }
}

void link_report(const struct event *event) {
    if (backlog == EVENTS) link_end_session(); /* the host would have a gap in its account */
    if (session) events[(oldest + backlog++) % EVENTS] = *event;
}

bool link_in_session(void) { return session; }

void link_end_session(void) {
    session = 0;
    backlog = first_sequence = sent = next_to_send = expected = 0;
    owes_ack = false;
}
