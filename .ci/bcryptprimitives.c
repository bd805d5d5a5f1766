// Rust's standard library, and so polars and safetensors, needs this function of Windows 10. Wine 8 lacks it.

#include <windows.h>
// This one needs the one above.
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* data, SIZE_T size) {
  return RtlGenRandom(data, (ULONG)size);
}
