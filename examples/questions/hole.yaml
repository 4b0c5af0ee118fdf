# Rule or lookup: does the model cross a hole in the states that it has seen? See docs/questions.md.
outdir: results/hole
figures: [intervention_costs]
figure_settings: { intervention_costs: { first_states: 1 } }
dynamics:
  checkpoints:
    - { id: HuggingFaceTB/SmolLM2-135M, revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2 }
  systems: []
  seeds: [0, 1, 2, 3, 4, 5]
  states: 400
  tolerance: 0.01
  forecasters: { smooth_map: examples/questions/smooth_map.py }
  own_systems:
    no_hole: { file: examples/questions/hole.py, parameters: { width: 0, half: 200 } }
    hole_05: { file: examples/questions/hole.py, parameters: { width: 0.05, half: 200 }, control: no_hole }
    hole_10: { file: examples/questions/hole.py, parameters: { width: 0.1, half: 200 }, control: no_hole }
    hole_20: { file: examples/questions/hole.py, parameters: { width: 0.2, half: 200 }, control: no_hole }
