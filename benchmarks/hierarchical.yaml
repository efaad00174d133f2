# hierarchical_shapley against Occlusion, and against KernelSHAP at equal passes, on real test pages.
preset: small
datasets: [funsd, cord]
methods: [occlusion, hierarchical_shapley, kernel_shap_2n]
metrics: [aopc, abpc, compl]
findings: []
max_targets: 6
dataset_settings:
  funsd: {explain: 16, shard_size: 16}
  cord: {explain: 30, shard_size: 30}
method_settings:
  kernel_shap_2n: {use: "benchmarks/equal_passes.py:kernel_shap_2n"}
probes: {curve_steps: 12, infidelity_draws: 1}
