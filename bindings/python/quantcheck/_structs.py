"""The structs of the engine's public headers. A test holds each size and offset to those headers."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, Structure, c_char, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p

OK, UNSUPPORTED, INVALID, FAILED = range(4)
MAX_RANK = 8


def _each(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


def _reserved(words: int) -> tuple[str, type]:
    return "reserved", ctypes.c_uint64 * words


class qc_error(Structure):
    _fields_ = (("message", c_char * 1024),)


class qc_shape(Structure):
    _fields_ = (("rank", c_int), ("dims", c_int64 * MAX_RANK))


class qc_array(Structure):
    _fields_ = (
        *_each(c_char_p, "name type"),
        ("shape", qc_shape),
        ("data", c_void_p),
        ("stride", c_int64),
        _reserved(4),
    )


ARRAY_FUNCTION = CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(qc_array), c_size_t, POINTER(qc_error))
SUPPORTS = CFUNCTYPE(c_int, c_void_p, c_void_p, POINTER(qc_error))
ALLOCATE = CFUNCTYPE(c_int, c_void_p, c_size_t, POINTER(c_void_p), POINTER(qc_error))
RELEASE = CFUNCTYPE(None, c_void_p, c_void_p)
TRANSFER = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_size_t, POINTER(qc_error))


class qc_options(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("memory_limit", c_int64),
        ("seed", ctypes.c_uint64),
        ("shapes", c_char_p),
        *_each(c_int64, "least_runs shrink"),
        ("on_wrong", ARRAY_FUNCTION),
        ("context", c_void_p),
        ("definitions", c_char_p),
        _reserved(15),
    )


class qc_backend(Structure):
    _fields_ = (
        *_each(c_size_t, "size call_size recipe_size tensor_size gemm_size arithmetic_size"),
        *_each(c_char_p, "name summary"),
        ("strict", c_int64),
        *_each(c_void_p, "open close"),
        ("supports", SUPPORTS),
        *_each(c_void_p, "declare run"),
        ("allocate", ALLOCATE),
        ("release", RELEASE),
        *_each(TRANSFER, "upload download"),
    )


class qc_lines(Structure):
    _fields_ = (("items", POINTER(c_char_p)), *_each(c_size_t, "count capacity"))


class qc_mismatch(Structure):
    _fields_ = (*_each(c_int64, "row col"), ("input", c_char * 48), ("want", c_char * 96), ("got", c_char * 48))


class qc_wrong_output(Structure):
    _fields_ = (
        ("name", c_char * 64),
        *_each(c_int64, "mismatches elements in_padding bounded shown"),
        ("first", qc_mismatch * 5),
        _reserved(8),
    )


class qc_explanation(Structure):
    _fields_ = (
        ("classes", qc_lines),
        ("cause", c_char_p),
        *_each(qc_lines, "notes counts where"),
        ("unexplained", c_int64),
        ("map", qc_lines),
        ("map_output", c_char_p),
        *_each(c_int64, "cell_rows cell_cols"),
    )


class qc_result(Structure):
    _fields_ = (
        *_each(c_int, "verdict judged"),
        *_each(c_char_p, "id reason failing_id smallest_id"),
        *_each(c_int64, "compared sampled mismatches"),
        ("outputs", POINTER(qc_wrong_output)),
        ("output_count", c_size_t),
        ("not_compared", qc_lines),
        ("explanation", POINTER(qc_explanation)),
        *_each(c_char_p, "arithmetic identified"),
        *_each(qc_lines, "alternatives notes"),
        ("bound_share", c_double),
        ("kernel", c_char_p),
        ("emulated", c_int64),
        ("digest", c_char_p),
        *_each(c_int64, "runs failed_run"),
        *_each(c_double, "sqnr_db bits_per_element kernel_error"),
        ("agreeing_inputs", c_int64),
    )
