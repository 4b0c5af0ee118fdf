# Do the findings on the 4-layer ODE solver only reflect its short training? See docs/questions.md.
#
# The criterion was fixed before the longer trainings ran. On each set of equations, the model's MSE on a grid of 45
# points is divided by explicit Euler's. The measure is the median of that ratio over the equations.
#   - Longer training helps on a set if the measure after 16 times the training steps lies below the 95% prediction
#     interval for one more training of the usual length. That interval comes from the ten seeds.
#   - Suppose that the model is worse than Euler at the usual length. That reflects the short training if, after 16 times
#     the steps, the measure's 95% confidence interval over equations lies below 1. The model remains worse if that
#     interval lies above 1. Otherwise the result is inconclusive.
# Copying from the context is judged in the same way, with a bound of 10 in the place of 1. Its measure is the MSE with
# another equation's solutions as context, divided by the MSE with the right solutions.
#
# The sets of equations are in src/icldyn/analysis/ode/ladder.py. One set was changed after the experiment, to match
# claim 7: "the stiffest quarter within the ranges" at first held only equations with β2 < 0. Its outcome is the same
# either way.
#
# The longer trainings have one seed each, since that is what two CPU cores allow.
outdir: results/ladder
figures: [ode_ladder]
ode:
  equations: [linear]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  ladder: [4, 16]
  recipes: { small: { linear: { depths: [4] } } }
