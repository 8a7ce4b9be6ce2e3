// A fletch codec with no SDK: a WASI command for files that are a bare array of 64-bit floats.
//
//     floats decode [byte_order=big] <file >arrow-stream
//     floats encode [byte_order=big] <arrow-stream >file
//
// It assumes a little-endian machine, as Wasm is.

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_ROWS = 8192 };

// Numbers from Arrow's Message.fbs and Schema.fbs.
enum { CONTINUATION = -1, V5 = 4, SCHEMA = 1, RECORD_BATCH = 3, FLOATING_POINT = 3, DOUBLE = 2 };

static uint64_t values[BATCH_ROWS];
static bool big_endian;

// fletch shows what a failing codec wrote to standard error.
static _Noreturn void fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    exit(1);
}

static void write_values(size_t count) {
    for (size_t i = 0; big_endian && i < count; i++) values[i] = __builtin_bswap64(values[i]);
    fwrite(values, sizeof *values, count, stdout);
}

// An Arrow message is a marker, a length, a flatbuffer and a body. With a fixed schema the
// flatbuffers have a fixed shape, so they are spelled out here in 32-bit words. A vtable is pairs
// of 16-bit numbers: its own size and its table's, then where each slot is in the table. A table
// starts with the distance back to its vtable, and any other link is a distance forward.
#define PAIR(first, second) ((first) | (second) << 16)

static void write_message(const int32_t *words, int32_t size) {
    fwrite((int32_t[]){CONTINUATION, size}, 4, 2, stdout);
    if (size > 0) fwrite(words, 1, size, stdout);
}

static void write_schema(void) {
    static const int32_t words[] = {
        16,                                              //  0 to the Message
        PAIR(10, 12), PAIR(4, 6), PAIR(8, 0),            //  4 vtable: version, kind, header
        12, PAIR(V5, SCHEMA), 12,                        // 16 Message
        PAIR(8, 8), PAIR(0, 4),                          // 28 vtable: no endianness, fields
        8, 4,                                            // 36 Schema
        1, 20,                                           // 44 one field
        PAIR(16, 20), PAIR(4, 0), PAIR(16, 8), PAIR(0, 12), // 52 vtable: name, kind, type, children
        16, 36, 20, 24, FLOATING_POINT,                  // 68 Field
        PAIR(6, 8), PAIR(4, 0),                          // 88 vtable: precision
        8, DOUBLE,                                       // 96 FloatingPoint
        0,                                               // 104 no children
        5, 'v' | 'a' << 8 | 'l' << 16 | 'u' << 24, 'e',  // 108 the name
    };
    write_message(words, sizeof words);
}

static void write_batch(int32_t rows) {
    const int32_t words[] = {
        16,                                              //  0 to the Message
        PAIR(12, 24), PAIR(4, 6), PAIR(8, 16),           //  4 vtable: version, kind, header, length
        12, PAIR(V5, RECORD_BATCH), 28, 0, 8 * rows, 0,  // 16 Message
        PAIR(10, 20), PAIR(4, 12), PAIR(16, 0),          // 40 vtable: rows, arrays, buffers
        12, rows, 0, 12, 32, 0,                          // 52 RecordBatch
        1, rows, 0, 0, 0, 0,                             // 76 one array, with no nulls
        2, 0, 0, 0, 0, 0, 0, 8 * rows, 0,                // 100 two buffers: no bitmap, the values
    };
    write_message(words, sizeof words);
    write_values(rows);
}

static void decode(void) {
    write_schema();
    unsigned long long offset = 0;
    for (size_t size; (size = fread(values, 1, sizeof values, stdin)) > 0;) {
        offset += size;
        if (size % 8 != 0) fail("byte %llu: the file ends inside a number, so it is truncated", offset);
        write_batch(size / 8);
    }
    write_message(NULL, 0);
}

// The flatbuffer of the message being read. Other writers lay theirs out in other ways, so reading
// has to follow the links.
static unsigned char *message;
static int32_t message_size;

static void read_exactly(void *to, size_t size) {
    if (fread(to, 1, size, stdin) != size) fail("the Arrow stream is cut short");
}

static bool read_message(void) {
    int32_t prefix[2];
    read_exactly(prefix, sizeof prefix);
    if (prefix[0] != CONTINUATION || prefix[1] < 0) fail("the input is not an Arrow stream");
    if ((message_size = prefix[1]) == 0) return false;
    if (!(message = realloc(message, message_size))) fail("out of memory");
    read_exactly(message, message_size);
    return true;
}

static int64_t number(int64_t at, int size) {
    if (at < 0 || at + size > message_size) fail("an Arrow message points outside itself");
    int64_t value = 0;
    memcpy(&value, message + at, size);
    return value;
}

static int64_t follow(int64_t at) { return at + number(at, 4); }

// Returns where a table's slot is, or 0 if it is absent.
static int64_t slot(int64_t table, int index) {
    int64_t vtable = table - (int32_t)number(table, 4);
    int64_t offset = 4 + 2 * index < number(vtable, 2) ? number(vtable + 4 + 2 * index, 2) : 0;
    return offset ? table + offset : 0;
}

static int64_t scalar(int64_t table, int index, int size) {
    int64_t at = slot(table, index);
    return at ? number(at, size) : 0;
}

static int64_t child(int64_t table, int index) {
    int64_t at = slot(table, index);
    if (!at) fail("an Arrow message lacks a part");
    return follow(at);
}

static int64_t header(int kind) {
    if (scalar(follow(0), 1, 1) != kind) fail("an Arrow message is of the wrong kind");
    return child(follow(0), 2);
}

static void skip(int64_t size) {
    for (unsigned char byte; size > 0; size--) read_exactly(&byte, 1);
}

static void encode(void) {
    if (!read_message()) fail("the Arrow stream has no schema");
    int64_t fields = child(header(SCHEMA), 1);
    int64_t field = number(fields, 4) == 1 ? follow(fields + 4) : 0;
    if (!field || scalar(field, 2, 1) != FLOATING_POINT || scalar(child(field, 3), 0, 2) != DOUBLE)
        fail("the table must have one column, of type float64");

    for (long long done = 0; read_message();) {
        int64_t batch = header(RECORD_BATCH), rows = scalar(batch, 0, 8);
        int64_t nulls = number(child(batch, 1) + 12, 8), start = number(child(batch, 2) + 20, 8);
        if (nulls != 0) fail("rows %lld to %lld: a value is null, which the format cannot hold", done + 1, done + rows);
        skip(start);
        for (int64_t left = rows; left > 0; left -= BATCH_ROWS) {
            size_t count = left < BATCH_ROWS ? left : BATCH_ROWS;
            read_exactly(values, 8 * count);
            write_values(count);
        }
        skip(scalar(follow(0), 3, 8) - start - 8 * rows);
        done += rows;
    }
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) big_endian |= strcmp(argv[i], "byte_order=big") == 0;
    if (argc > 1 && strcmp(argv[1], "decode") == 0) decode();
    else if (argc > 1 && strcmp(argv[1], "encode") == 0) encode();
    else fail("usage: floats decode|encode [byte_order=big]");
    if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout)) fail("reading or writing failed");
    return 0;
}
