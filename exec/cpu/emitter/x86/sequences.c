/* The sequences that differ between AVX2 and AVX-512 in no more than an instruction's name. */
#include "exec/cpu/emitter/x86/x86.h"

static int choose(const ig_vector_form *form, int on_avx2, int on_avx512) {
    return form->vector_bytes == 64 ? on_avx512 : on_avx2;
}

static int size_class(int bytes) { return __builtin_ctz((unsigned)bytes); }

static int widening(ig_dtype to, ig_dtype from) {
    static const uint8_t extensions[2][3][4] = {{{0, X86_VPMOVZXBW, X86_VPMOVZXBD, X86_VPMOVZXBQ},
                                                 {0, 0, X86_VPMOVZXWD, X86_VPMOVZXWQ},
                                                 {0, 0, 0, X86_VPMOVZXDQ}},
                                                {{0, X86_VPMOVSXBW, X86_VPMOVSXBD, X86_VPMOVSXBQ},
                                                 {0, 0, X86_VPMOVSXWD, X86_VPMOVSXWQ},
                                                 {0, 0, 0, X86_VPMOVSXDQ}}};
    if (from == IG_F16) return X86_VCVTPH2PS;
    if (to == IG_F64) return from == IG_F32 ? X86_VCVTPS2PD : X86_VCVTDQ2PD;
    return extensions[ig_is_signed(from)][size_class(ig_width(from))][size_class(ig_width(to))];
}

int ig_x86_widen(ig_vector_form *form, ig_dtype to, ig_dtype from, int value) {
    return ig_compute(form, widening(to, from), value, IG_NONE, IG_NONE, 0);
}

int ig_x86_load_widened(ig_vector_form *form, ig_dtype to, ig_dtype from, ig_location address) {
    return ig_access_memory(form, IG_VECTOR_COMPUTE, widening(to, from), address, IG_NONE, 0);
}

int ig_x86_load_repeated(ig_vector_form *form, ig_location address, int bytes) {
    static const uint8_t broadcasts[] = {X86_VPBROADCASTB,    X86_VPBROADCASTW,
                                         X86_VPBROADCASTD,    X86_VPBROADCASTQ,
                                         X86_VBROADCASTI32X4, X86_VBROADCASTI64X4};
    int instruction = bytes == form->vector_bytes ? choose(form, X86_VMOVDQU, X86_VMOVDQU32)
                      : bytes == IG_PIECE ? choose(form, X86_VBROADCASTI128, X86_VBROADCASTI32X4)
                                          : broadcasts[size_class(bytes)];
    return ig_access_memory(form, IG_VECTOR_COMPUTE, instruction, address, IG_NONE, 0);
}

int ig_x86_extract_piece(ig_vector_form *form, int value, int place) {
    if (place == 0) return value;
    return ig_compute(form, choose(form, X86_VEXTRACTI128, X86_VEXTRACTI32X4), value, IG_NONE,
                      IG_NONE, place);
}

int ig_x86_insert_piece(ig_vector_form *form, int whole, int value, int place) {
    return ig_compute(form, choose(form, X86_VINSERTI128, X86_VINSERTI32X4), whole, value, IG_NONE,
                      place);
}

void ig_x86_store(ig_vector_form *form, ig_location address, int value, int first, int bytes) {
    static const uint8_t of_first[] = {X86_VPEXTRB,     X86_VPEXTRW,     X86_VMOVD_STORE,
                                       X86_VMOVQ_STORE, X86_VMOVUPS_XMM, X86_VMOVUPS_YMM};
    static const uint8_t of_others[] = {X86_VPEXTRB, X86_VPEXTRW,       X86_VPEXTRD,
                                        X86_VPEXTRQ, X86_VEXTRACTI32X4, X86_VEXTRACTI64X4};
    if (bytes < IG_PIECE) {
        value = ig_x86_extract_piece(form, value, first / IG_PIECE);
        first %= IG_PIECE;
    }
    int instruction = bytes == form->vector_bytes
                          ? choose(form, X86_VMOVDQU_STORE, X86_VMOVDQU32_STORE)
                          : (first ? of_others : of_first)[size_class(bytes)];
    if (instruction == X86_VEXTRACTI32X4) instruction = choose(form, X86_VEXTRACTI128, instruction);
    ig_access_memory(form, IG_VECTOR_STORE, instruction, address, value, first / bytes);
}

int ig_x86_narrow_doubles(ig_vector_form *form, ig_dtype to, const int *values) {
    int instruction = to == IG_F32 ? X86_VCVTPD2PS : X86_VCVTTPD2DQ;
    int low = ig_compute(form, instruction, values[0], IG_NONE, IG_NONE, 0);
    int high = ig_compute(form, instruction, values[1], IG_NONE, IG_NONE, 0);
    return ig_compute(form, choose(form, X86_VINSERTI128, X86_VINSERTI64X4), low, high, IG_NONE, 1);
}

/* The packs work within 16-byte pieces, so that each piece of their result has a share of each of
 * the `count` vectors. This puts the shares in order. */
static int order_shares(ig_vector_form *form, int packed, int count) {
    if (form->vector_bytes == 32 && count == 2)
        return ig_compute(form, X86_VPERMQ_IMMEDIATE, packed, IG_NONE, IG_NONE, X86_MIDDLE_SWAPPED);
    int32_t words[IG_WIDEST_VECTOR / 4];
    int share = 4 / count, in_vector = form->vector_bytes / 4 / count;
    for (int word = 0; word < form->vector_bytes / 4; word++)
        words[word] = word % in_vector / share * 4 + word / in_vector * share + word % share;
    return ig_compute(form, X86_VPERMD, ig_vector_of(form, (const uint8_t *)words), packed, IG_NONE,
                      0);
}

int ig_x86_pack(ig_vector_form *form, ig_dtype to, ig_dtype from, const int *values) {
    int count = ig_width(from) / ig_width(to), a = values[0], b = values[1];
    if (count == 4) {
        a = ig_compute(form, X86_VPACKSSDW, values[0], values[1], IG_NONE, 0);
        b = ig_compute(form, X86_VPACKSSDW, values[2], values[3], IG_NONE, 0);
    }
    int instruction = to == IG_I8    ? X86_VPACKSSWB
                      : to == IG_U8  ? X86_VPACKUSWB
                      : to == IG_I16 ? X86_VPACKSSDW
                                     : X86_VPACKUSDW;
    return order_shares(form, ig_compute(form, instruction, a, b, IG_NONE, 0), count);
}
