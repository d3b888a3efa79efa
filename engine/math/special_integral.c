/* Functions that are integrals of something positive and falling. Integrating it directly, where
 * closed forms would subtract, keeps the relative accuracy of the far tails. */
#include "math/special.h"

#include "base/macros.h"

#include <math.h>
#include <stddef.h>

/* The integrand at distance t from the start, over its value there; also something to average. */
typedef double Integrand(const double *settings, double t, double *observed);

/* Gauss-Legendre rules of 16 points, on panels that double in width from `scale`. */
static double integrate_falling(Integrand *f, const double *settings, double scale, double length,
                                double *mean) {
    static const double nodes[] = {0.095012509837637440, 0.28160355077925891, 0.45801677765722739,
                                   0.61787624440264375,  0.75540440835500303, 0.86563120238783174,
                                   0.94457502307323258,  0.98940093499164993};
    static const double weights[] = {
        0.18945061045506850, 0.18260341504492359,  0.16915651939500254,  0.14959598881657673,
        0.12462897125553387, 0.095158511682492785, 0.062253523938647893, 0.027152459411754095};
    double total = 0, moment = 0, start = 0;
    for (int panel = 0; panel < 64 && start < length; panel++) {
        double end = fmin(2 * start + scale, length), half = 0.5 * (end - start), last = 0;
        for (int side = -1; side <= 1; side += 2)
            for (size_t i = 0; i < COUNT_OF(nodes); i++) {
                double observed = 0;
                last = f(settings, start + half * (1 + side * nodes[i]), &observed);
                total += half * weights[i] * last;
                moment += half * weights[i] * last * observed;
            }
        if (!(last * end > 1e-17 * total))
            break;
        start = end;
    }
    *mean = moment / total;
    return total;
}

static double owen_integrand(const double *settings, double t, double *observed) {
    double h = settings[0], from = settings[1], rise = t * (2 * from + t);
    *observed = 0;
    return exp(-0.5 * h * h * rise) / (1 + rise / (1 + from * from));
}

/* The log of exp(-h^2 (1 + x^2) / 2) / (pi (1 + x^2)), which is twice the slope of T(h, x). */
static double log_owen_slope(double h, double x) {
    return -0.5 * (h * h + (h * x) * (h * x)) - 2 * log(hypot(1, x)) - LOG_PI;
}

/* log (2 T(h, to) - 2 T(h, from)), for h >= 0 and from >= 0. */
static double log_owen_integral(double h, double from, double to) {
    double mean, front = log_owen_slope(h, from);
    if (front == -INFINITY)
        return front;
    double scale = 1 / (1 / (1 + from) + 0.5 * h * (1 + h * from));
    return front +
           log(integrate_falling(owen_integrand, (double[]){h, from}, scale, to - from, &mean));
}

double owens_t(double h, double a) {
    return isnan(a) ? a : copysign(0.5 * exp(log_owen_integral(fabs(h), 0, fabs(a))), a);
}

static double log_add(double a, double b) {
    double high = a > b ? a : b;
    return high == -INFINITY ? high : high + log1p(exp(-fabs(a - b)));
}

/* Phi(-h) - 2 T(h, alpha), where Phi(-h) = 2 T(h, infinity). */
static double log_skew_normal_left(double h, double alpha) {
    if (alpha >= 0)
        return log_owen_integral(h, alpha, INFINITY);
    return log_add(normal_log_cdf(-h), log_owen_integral(h, 0, -alpha));
}

double skew_normal_log_cdf(double z, double alpha, double *partials) {
    double value = log_skew_normal_left(fabs(z), z > 0 ? -alpha : alpha);
    if (z > 0)
        value = value < -M_LN2 ? log1m_exp(value)
                               : log_add(log(erf(z * M_SQRT1_2)), log_skew_normal_left(z, alpha));
    if (partials) {
        partials[0] = 2 * exp(normal_log_cdf(alpha * z) - 0.5 * z * z - LOG_SQRT_2PI - value);
        partials[1] = -exp(log_owen_slope(z, alpha) - value);
    }
    return value;
}

static double cos_minus_1(double t) {
    return -2 * pow(sin(0.5 * t), 2);
}

static double von_mises_integrand(const double *settings, double t, double *observed) {
    double kappa = settings[0], from = settings[1];
    *observed = cos_minus_1(from + t);
    return exp(-2 * kappa * sin(from + 0.5 * t) * sin(0.5 * t));
}

/* The arc is cut at multiples of pi, and each piece is integrated away from the mode. */
double von_mises_log_arc(double from, double to, double kappa, double *partials) {
    if (!(from <= to && kappa >= 0))
        return NAN;
    double value = -INFINITY, mean = 0, first = floor(from / M_PI);
    for (int piece = 0; piece < 3; piece++) {
        double turn = first + piece, piece_mean;
        double low = fmax(from, turn * M_PI), high = fmin(to, (turn + 1) * M_PI);
        if (low >= high)
            continue;
        double start = fmod(turn, 2) == 0 ? low - turn * M_PI : (turn + 1) * M_PI - high;
        double scale = 2 / (1 + sqrt(kappa) + kappa * fabs(sin(start)));
        double mass = kappa * cos_minus_1(start) +
                      log(integrate_falling(von_mises_integrand, (double[]){kappa, start}, scale,
                                            high - low, &piece_mean));
        value = log_add(value, mass);
        mean += (piece_mean - mean) * exp(mass - value);
    }
    if (partials) {
        partials[0] = -exp(kappa * cos_minus_1(from) - value);
        partials[1] = exp(kappa * cos_minus_1(to) - value);
        partials[2] = mean;
    }
    return value;
}
