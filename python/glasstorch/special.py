"""Special functions, from ops/{special,probability,bessel,polynomials}.yaml and elsewhere."""

from glasstorch import _C

# These are also in the main namespace, some under other names.
digamma = _C.digamma
erf = _C.erf
erfc = _C.erfc
erfinv = _C.erfinv
exp2 = _C.exp2
expit = _C.sigmoid
expm1 = _C.expm1
gammainc = _C.igamma
gammaincc = _C.igammac
gammaln = _C.lgamma
i0 = _C.i0
log1p = _C.log1p
log_softmax = _C.log_softmax
logit = _C.logit
logsumexp = _C.logsumexp
multigammaln = _C.mvlgamma
polygamma = _C.polygamma
psi = _C.digamma
round = _C.round
sinc = _C.sinc
softmax = _C.softmax
xlogy = _C.xlogy

airy_ai = _C.special_airy_ai
bessel_j0 = _C.special_bessel_j0
bessel_j1 = _C.special_bessel_j1
bessel_y0 = _C.special_bessel_y0
bessel_y1 = _C.special_bessel_y1
chebyshev_polynomial_t = _C.special_chebyshev_polynomial_t
chebyshev_polynomial_u = _C.special_chebyshev_polynomial_u
chebyshev_polynomial_v = _C.special_chebyshev_polynomial_v
chebyshev_polynomial_w = _C.special_chebyshev_polynomial_w
entr = _C.special_entr
erfcx = _C.special_erfcx
hermite_polynomial_h = _C.special_hermite_polynomial_h
hermite_polynomial_he = _C.special_hermite_polynomial_he
i0e = _C.special_i0e
i1 = _C.special_i1
i1e = _C.special_i1e
laguerre_polynomial_l = _C.special_laguerre_polynomial_l
legendre_polynomial_p = _C.special_legendre_polynomial_p
log_ndtr = _C.special_log_ndtr
modified_bessel_i0 = _C.special_modified_bessel_i0
modified_bessel_i1 = _C.special_modified_bessel_i1
modified_bessel_k0 = _C.special_modified_bessel_k0
modified_bessel_k1 = _C.special_modified_bessel_k1
ndtr = _C.special_ndtr
ndtri = _C.special_ndtri
scaled_modified_bessel_k0 = _C.special_scaled_modified_bessel_k0
scaled_modified_bessel_k1 = _C.special_scaled_modified_bessel_k1
shifted_chebyshev_polynomial_t = _C.special_shifted_chebyshev_polynomial_t
shifted_chebyshev_polynomial_u = _C.special_shifted_chebyshev_polynomial_u
shifted_chebyshev_polynomial_v = _C.special_shifted_chebyshev_polynomial_v
shifted_chebyshev_polynomial_w = _C.special_shifted_chebyshev_polynomial_w
spherical_bessel_j0 = _C.special_spherical_bessel_j0
xlog1py = _C.special_xlog1py
zeta = _C.special_zeta

__all__ = [name for name in dir() if not name.startswith("_")]
