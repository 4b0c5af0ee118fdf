# On Markov chains, does the loss follow a power law, or the ideal learner's curve plus a constant floor? And what is
# that floor made of? To include LLaMA's predictions, add --config published=DIR. See docs/questions.md.
#
# The criteria below and the number of chains were fixed from a pilot. It used SmolLM2 on seeds 0 to 4, the ideal
# learner on seeds 0 to 99, and the authors' chains. So the result for LLaMA is not an independent test.
#
# 1. The form of the curve. Each form is fitted to the mean loss at short contexts, and then predicts the loss at longer
#    ones. Its "miss" is the typical factor by which that prediction is wrong. Of two forms, one wins if the 95%
#    confidence interval of the ratio of their misses excludes 1.
#    The main comparison is between the power law and the ideal learner's curve plus a floor, which have two parameters
#    each. Both are also compared with a power law plus a floor, which has three.
#    Control: on the ideal learner's own losses, the ideal learner's curve must win against the power law.
#
# 2. Editing one past transition. The transition's "weight" is how much the edit moves a later prediction. The "match" is
#    how many consecutive symbols agree, counting back from the edit and from that prediction. Take the weight at a match
#    of five or more symbols minus the weight at a match of one, paired by chain. The weight depends on the match if the
#    interval of that difference is above 0.
#    Control: for the ideal learner, that interval must lie within 0.001 of 0.
#
# 3. The parts of the late loss, which is the mean loss over the second half of a chain. They are measured, and have no
#    verdict.
#
# In the pilot, SmolLM2's two misses differed by 5%, with a standard error of 10%. With 150 chains the interval should
# be ±4%.
outdir: results/floor
figures: [floor, efficiency]
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: [markov]
  markov_sizes: []
  states: 1000
  seeds: [
    100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115, 116, 117, 118, 119,
    120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135, 136, 137, 138, 139,
    140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155, 156, 157, 158, 159,
    160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175, 176, 177, 178, 179,
    180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195, 196, 197, 198, 199,
    200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215, 216, 217, 218, 219,
    220, 221, 222, 223, 224, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234, 235, 236, 237, 238, 239,
    240, 241, 242, 243, 244, 245, 246, 247, 248, 249,
  ]
