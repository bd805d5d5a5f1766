// CuPy's complex numbers ask for Thrust's namespace, and need nothing else of it.
#define THRUST_NS_QUALIFIER ::thrust
#define THRUST_NAMESPACE_BEGIN namespace thrust {
#define THRUST_NAMESPACE_END }
