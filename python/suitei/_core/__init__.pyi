from . import crf as crf

version: str

def simd_target() -> str: ...
