# Do the findings on the 4-layer ODE solver only reflect a short training? See docs/questions.md.
#
# The rule was fixed before the longer trainings ran. On each set of equations, the measure is the median over
# equations of the model's MSE at 45 steps divided by explicit Euler's.
#   - Longer training helps on a set if the model of 16 times the steps lies below the 95% prediction interval for
#     one more seed of the usual length, which the ten seeds give.
#   - A loss to Euler at the usual length reflects the short training if, at 16 times the steps, the 95% interval
#     over equations lies below 1. The loss remains if that interval lies above 1. Otherwise it is undecided.
# Copying is judged in the same way: the measure is the MSE with another equation's solutions as context divided by
# the MSE with its own, and the bound is 10.
# The sets are in src/icldyn/analysis/ode/ladder.py. One was changed after the run, to match claim 7: the stiffest
# quarter within the ranges had at first only its equations with β2 < 0. Its outcome is the same either way.
# The longer trainings have one seed each, since that is what two CPU cores allow.
outdir: results/ladder
figures: [ode_ladder]
ode:
  equations: [linear]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  ladder: [4, 16]
  recipes: { small: { linear: { depths: [4] } } }
