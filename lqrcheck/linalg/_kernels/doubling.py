"""The compiled doubling algorithm for the Lyapunov and Riccati equations, with its accuracy check."""

import numpy as np

from lqrcheck.linalg._kernels.arithmetic import (
    AGREEMENT,
    NOISE,
    PLANES,
    SINGLE,
    accumulate,
    agree,
    eliminate,
    inner,
    kernel,
    lift,
    magnitude,
    product,
    scaled_identity,
    transpose,
)

STABILITY, LYAPUNOV, VALUE, GAIN = range(4)
SOLVED, UNSTABLE, UNSURE = range(3)

_MAX_DOUBLINGS = 80
# After this many doublings the stability margin is too small for float64 to pass the check.
_FLOAT_DOUBLINGS = 22


@inner
def _double(
    A: np.ndarray, B: np.ndarray, S: np.ndarray, R: np.ndarray, task: int, start: float, rung: int
) -> tuple[np.ndarray, int]:
    """Run value iteration from start × I, doubling the horizon at each step.

    Return the answer and the number of steps. That number is 0 after a failure. It is negative if
    the trace of a power of A shows instability, and the answer is then that trace times I.
    """
    planes, noise, n = PLANES[rung], NOISE[rung], len(A)
    riccati = task >= VALUE
    E, H = lift(A, planes), lift(S, planes)
    G = shift = I = E
    if riccati:
        # Starting above zero reaches the stabilising solution even if S or R is singular.
        I, shift = scaled_identity(planes, n, 1.0), scaled_identity(planes, n, start)
        inputs, curvature = lift(B, planes), lift(R, planes)
        X = transpose(inputs)
        accumulate(curvature, 1.0, X, product(shift, inputs, noise), noise)
        eliminate(curvature, X, noise)
        G = product(inputs, X, noise)
        accumulate(E, -1.0, G, product(shift, E, noise), noise)
        accumulate(H, 1.0, transpose(lift(A, planes)), product(shift, E, noise), noise)
        accumulate(H, -1.0, shift, I, noise)
    previous = highest = 1.0
    for steps in range(1, _MAX_DOUBLINGS):
        reach = n * magnitude(E[0])
        # A loop on the unit circle converges too, but only linearly.
        if reach <= (1e-32 if riccati else 1e-10) and reach <= 1e-3 * previous:
            if riccati:
                accumulate(H, 1.0, shift, I, 0.0)
            # Across a wide range of scales, round-off can steer every run to the same wrong solution.
            doubtful = riccati and (highest > 1e2 or magnitude(H[0]) > 1e4 * start)
            if task == GAIN or doubtful:
                X, curvature = product(transpose(lift(B, planes)), H, noise), lift(R, planes)
                accumulate(curvature, 1.0, X, lift(B, planes), noise)
                K = product(X, product(lift(A, planes), scaled_identity(planes, n, -1.0), 0.0), noise)
                X = transpose(lift(B, planes))
                eliminate(transpose(curvature), X, noise)
                eliminate(curvature, K, noise)
                # If noise in V swamps R + BᵀVB, the gain stops depending on how large that noise is.
                blur = NOISE[0 if planes == 1 else 3] * max(start, magnitude(H[0]))
                if not blur * magnitude(product(lift(B, planes), X, noise)[0]) < 1e-4:
                    break
                if doubtful:
                    L, X = lift(A, planes), lift(S, planes)
                    accumulate(L, 1.0, lift(B, planes), K, noise)
                    accumulate(X, 1.0, transpose(lift(A, planes)), product(H, L, noise), noise)
                    for _ in range(steps + 2):
                        L = product(L, L, noise)
                        if n * magnitude(L[0]) < 0.5:
                            break
                    if not (n * magnitude(L[0]) < 0.5 and agree(H, X, 1e-2)):
                        break
                if task == GAIN:
                    H = K
            return H, steps
        if not reach < 1e150:
            break
        previous, highest, X = reach, max(highest, reach), E
        if riccati:
            W, X = scaled_identity(planes, n, 1.0), transpose(transpose(E))
            accumulate(W, 1.0, G, H, noise)
            Y = product(G, transpose(E), noise)
            eliminate(transpose(transpose(W)), X, noise)
            eliminate(W, Y, noise)
            accumulate(G, 1.0, E, Y, noise)
        else:
            trace = 0.0
            for i in range(n):
                trace += E[0, i, i]
            if abs(trace) > 2 * n + 1e-10 * reach:
                return scaled_identity(planes, n, trace), -steps
        if task != STABILITY:
            accumulate(H, 1.0, transpose(E), product(H, X, noise), noise)
        E = product(E, X, noise)
    return H, 0


@kernel
def solve_each(
    As: np.ndarray, Bs: np.ndarray, S: np.ndarray, R: np.ndarray, task: int, out: np.ndarray
) -> int:
    """Do the task for each system. Fill the slots that fail with NaN, and return the worst status.

    STABILITY reads only As. LYAPUNOV takes L from As and M from S.
    """
    worst = SOLVED
    for trial in range(len(As)):
        A, B, status = As[trial], Bs[trial], UNSURE
        # V is near S if control is cheap or A is stable. Otherwise it is near R/B².
        start = magnitude(S)
        shadow = kept = lift(S, SINGLE)
        shadow_steps = steps = 0
        for attempt in range(8 if task >= VALUE else 4):
            rung = attempt & 3
            if attempt == 4:
                start = max(1e8 * start, magnitude(R) / (magnitude(B) * magnitude(B)))
            if (task >= VALUE and start == 0) or (
                rung == 1 and not 0 < abs(shadow_steps) <= _FLOAT_DOUBLINGS
            ):
                continue
            answer, count = _double(A, B, S, R, task, start, rung)
            if NOISE[rung] > 0:
                shadow, shadow_steps = answer, count
            else:
                kept, steps = answer, count
            similar = steps * shadow_steps > 0 and abs(steps - shadow_steps) <= 1
            if rung > 0 and similar and agree(kept, shadow, AGREEMENT[rung]):
                status = SOLVED if steps > 0 else UNSTABLE
                break
        worst = max(worst, status)
        symmetric = status == SOLVED and task != GAIN and agree(kept, transpose(kept), 1e-9)
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                if symmetric:
                    out[trial, i, j] = 0.5 * kept[0, i, j] + 0.5 * kept[0, j, i]
                else:
                    out[trial, i, j] = kept[0, i, j] if status == SOLVED else np.nan
    return worst
