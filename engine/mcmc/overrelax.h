/* Momentum whose size opposes that of the last trajectory's.
 *
 * A trajectory keeps its energy, so the energy moves only when momentum is drawn afresh, and that
 * random walk limits how fast the scale of a group of parameters mixes. Drawing the kinetic energy
 * from the other side of its distribution nearly doubles the variance of each move. */
#pragma once

#include "mcmc/hamiltonian.h"

/* Rescales a launched particle's momentum. If `previous` is the kinetic energy of a standard normal
 * momentum, the new one is standard normal too; 0 stands for none. */
void overrelax_momentum(Particle *, Chain *, double previous);

/* The variance of the jump in energy, if the correlation is as intended. */
double overrelax_jump_variance(size_t dim);
