"""Workers, memory limits, atomic outputs, progress, errors and the SIMD type. It knows no genetics."""
