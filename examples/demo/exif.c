#include "exif.h"

#include <string.h>

#include <libexif/exif-data.h>

enum { UPRIGHT = 1, JPEG_MARKER = 0xFF, JPEG_APP1 = 0xE1, JPEG_START_OF_SCAN = 0xDA };

static const char exif_header[6] = "Exif\0";

typedef struct bytes {
    const uint8_t *data;
    size_t size;
} bytes;

static bool has_exif_header(bytes block) {
    return block.size >= sizeof exif_header &&
           memcmp(block.data, exif_header, sizeof exif_header) == 0;
}

/* libexif does not look into a PNG. A chunk is a length, a type, the data and a checksum. */
static bytes find_in_png(const uint8_t *file, size_t size) {
    for (size_t at = 8; at + 12 <= size;) {
        bytes chunk = {file + at + 8, exif_get_long(file + at, EXIF_BYTE_ORDER_MOTOROLA)};
        if (chunk.size > size - at - 12) break;
        if (memcmp(file + at + 4, "eXIf", 4) == 0) return chunk;
        at += 12 + chunk.size;
    }
    return (bytes){0};
}

/* libexif's own search gives up at a comment, a table, or the padding that decoders skip. A segment
 * is a marker, a type, a length that counts itself, and the data. */
static bytes find_in_jpeg(const uint8_t *file, size_t size) {
    for (size_t at = 2; at + 4 <= size;) {
        int type = file[at + 1];
        if (file[at] != JPEG_MARKER || type == JPEG_MARKER) {
            at++;
            continue;
        }
        size_t length = exif_get_short(file + at + 2, EXIF_BYTE_ORDER_MOTOROLA);
        if (type == JPEG_START_OF_SCAN || length < 2 || length > size - at - 2) break;
        bytes segment = {file + at + 4, length - 2};
        if (type == JPEG_APP1 && has_exif_header(segment)) return segment;
        at += 2 + length;
    }
    return (bytes){0};
}

/* libexif wants the header, which a PNG leaves out, and reads no more than a JPEG's segment holds.
 */
static ExifData *parse(bytes block) {
    uint8_t segment[UINT16_MAX];
    size_t start = has_exif_header(block) ? 0 : sizeof exif_header;
    size_t size = block.size < sizeof segment - start ? block.size : sizeof segment - start;
    memcpy(segment, exif_header, sizeof exif_header);
    memcpy(segment + start, block.data, size);
    return exif_data_new_from_data(segment, (unsigned)(start + size));
}

int exif_orientation(const uint8_t *file, size_t size) {
    bytes block =
        size && file[0] == JPEG_MARKER ? find_in_jpeg(file, size) : find_in_png(file, size);
    ExifData *data = block.data ? parse(block) : NULL;
    if (!data) return UPRIGHT;
    /* Parsing has made a SHORT of any other kind of integer. */
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    int value = entry && entry->format == EXIF_FORMAT_SHORT && entry->components
                    ? exif_get_short(entry->data, exif_data_get_byte_order(data))
                    : UPRIGHT;
    exif_data_unref(data);
    return value >= 1 && value <= 8 ? value : UPRIGHT;
}

ig_tensor *upright(ig_tensor *image, int orientation) {
    int flips = (orientation - 1) % 4; /* none, the columns, both, the rows */
    if (orientation > 4) image = ig_swap_dims(image, 0, 1);
    if (flips == 1 || flips == 2) image = ig_flip(image, IG_DIMS(1));
    if (flips == 2 || flips == 3) image = ig_flip(image, IG_DIMS(0));
    return image;
}
