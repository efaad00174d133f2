# The values of each preset. The other presets list only what they change in `paper`.
# src/docxeval/settings/config.py says what each key means, as does the manual's page Settings.
# Change any key for one run with `--config key=value` or `--configfile my.yaml`: mappings merge, lists replace.

preset: null

presets:
  paper:
    data_dir: data
    results_dir: results
    seed: 42
    seeds: []

    # What to run
    datasets: [funsd, cord, sroie, wildreceipt, rvl_cdip, tobacco3482, doclaynet, docvqa]
    models: [bert, roberta, lilt, layoutlmv3]
    methods: [saliency, input_x_gradient, guided_backprop, integrated_gradients, gradient_shap, deeplift, deep_shap,
              feature_ablation, occlusion, lime, kernel_shap, raw_attention, attention_rollout, random,
              own_word, nearest_words]
    metrics: [compl, non_sens, aopc, abpc, suf, mon, mon_corr, faith_est, faith_corr_20, faith_corr_40, faith_corr_60,
              sens_n_20, sens_n_40, sens_n_60, infid, eff_comp, ent_comp, s_comp, spar, max_sens, avg_sens]
    protocols: [corrected, authors]
    findings: [interactions]

    window: 512
    image_size: 224
    max_targets: null
    samples: {}
    context_steps: 20
    label_targets: 20
    precision: auto
    batch_tokens: null
    threads: 4
    jobs_per_gpu: null
    memory_mb: 16000
    timings: true

    # Each shard_size makes a job of about 20 minutes on a GPU.
    dataset_settings:
      funsd: {task: ser, format: funsd, explain: 50, shard_size: 3}
      cord: {task: ser, format: cord, explain: 100, shard_size: 50}
      sroie: {task: ser, format: sroie, explain: 100, shard_size: 5}
      wildreceipt: {task: ser, format: wildreceipt, explain: 100, shard_size: 20}
      rvl_cdip: {task: cls, format: rvl_cdip, explain: 1000, shard_size: 100, ocr_shards: 200}
      tobacco3482: {task: cls, format: tobacco3482, explain: 700, shard_size: 100, ocr_shards: 8, validation_share: 0.1, test_share: 0.201}
      doclaynet: {task: cls, format: doclaynet, explain: 1000, shard_size: 100}
      docvqa: {task: qa, format: docvqa, explain: 1000, shard_size: 50}
      cord_qa: {task: qa, format: cord_qa, explain: 100, shard_size: 10}
      sroie_qa: {task: qa, format: sroie_qa, explain: 100, shard_size: 10}
      generated_cls: {task: cls, format: generated, max_documents: {train: 600, validation: 60, test: 60}, explain: 4}
      generated_ser: {task: ser, format: generated, max_documents: {train: 600, validation: 60, test: 60}, explain: 4}
      generated_qa: {task: qa, format: generated, max_documents: {train: 600, validation: 60, test: 60}, explain: 4}
      # Pages with one known cause, which add ground truth to the report.
      planted_word: &planted {task: cls, format: planted_word, max_documents: {train: 600, validation: 60, test: 60}, explain: 24}
      planted_box: {<<: *planted, format: planted_box}
      planted_stamp: {<<: *planted, format: planted_stamp}
      planted_either: {<<: *planted, format: planted_either}
      planted_key: &relation {<<: *planted, format: planted_key, max_documents: {train: 2400, validation: 60, test: 60}}
      planted_header: {<<: *relation, format: planted_header}

    model_settings:
      bert: {architecture: bert, checkpoint: google-bert/bert-base-uncased}
      roberta: {architecture: roberta, checkpoint: FacebookAI/roberta-base}
      lilt: {architecture: lilt, checkpoint: SCUT-DLVCLab/lilt-roberta-en-base}
      layoutlmv3: {architecture: layoutlmv3, checkpoint: microsoft/layoutlmv3-base, segment_tasks: [ser, qa]}
      distilroberta: {architecture: roberta, checkpoint: distilbert/distilroberta-base}
      layoutlm: {architecture: layoutlm, checkpoint: microsoft/layoutlm-base-uncased}
      modernbert: {architecture: modernbert, checkpoint: answerdotai/ModernBERT-base}
      smolvlm: {architecture: generative, checkpoint: HuggingFaceTB/SmolVLM-256M-Instruct}
      bert-minilm: {architecture: bert, text_weights: &minilm sentence-transformers/all-MiniLM-L6-v2}
      lilt-minilm: {architecture: lilt, text_weights: *minilm}
      layoutlmv3-minilm: {architecture: layoutlmv3, text_weights: *minilm, segment_tasks: [ser, qa]}
      bert-tiny:
        architecture: bert
        size: &tiny {hidden_size: 48, num_hidden_layers: 2, num_attention_heads: 2, intermediate_size: 96,
                     initializer_range: 0.1, attention_probs_dropout_prob: 0.0}
      roberta-tiny: {architecture: roberta, size: *tiny}
      layoutlm-tiny: {architecture: layoutlm, size: *tiny}
      lilt-tiny: {architecture: lilt, size: *tiny}
      layoutlmv3-tiny: {architecture: layoutlmv3, size: *tiny}

    method_settings:
      saliency: {signed: false}
      integrated_gradients: {steps: 200}
      gradient_shap: {samples: 200}
      deep_shap: {references: 100}
      occlusion: {tokens: 8, pixels: 16}
      lime: {samples: 200, alpha: 0.01, standardise: true}
      kernel_shap: {samples: 200}
      hierarchical_shapley: {budget: 2.0}
      signed_saliency: {use: saliency, signed: true}  # as the paper's authors ran it
      unscaled_lime: {use: lime, standardise: false}  # as the paper's authors ran it
    metric_files: []
    finding_settings:
      interactions: {words: 3}
      counterfactuals: {size: 8, passes: 64, keep_own_words: true}

    training:
      cls: {optimiser: adam, learning_rate: 1.0e-5, weight_decay: 0, warmup_steps: 1000, batch_size: 32, epochs: 40, patience: 10}
      ser: {optimiser: adamw, learning_rate: 2.0e-5, weight_decay: 0.01, warmup_steps: 100, batch_size: 16, epochs: 100, patience: 10}
      qa: {optimiser: adamw, learning_rate: 5.0e-5, weight_decay: 0.01, warmup_steps: 1000, batch_size: 32, epochs: 50, patience: 10}
    dataset_training:
      rvl_cdip: {batch_size: 64}

    sweep:
      fractions: [0.1, 0.25, 0.4, 0.8]
      repeats: 3
      documents: {cls: 4000, ser: 1000, qa: 4000}

    probes:
      curve_steps: 200
      random_orders: 3
      chunks: 100
      subsets: 200
      infidelity_draws: 200
      infidelity_deviation: 0.1
      sensitivity_draws: 10
      sensitivity_radius: 0.02
      effect_threshold: 0.1

    scoring:
      zero_share: 0.001
      normalize: false

    analysis:
      alpha: 0.05
      correct_only: false
      bootstrap_samples: 1000

    report:
      show_documents: true
      gallery_documents: 3
      gallery_targets: 200

  overnight:  # the paper's models and counts, on samples that one H100 gets through in a night
    samples:  # as benchmarks/sampling/size.py allots 1.5 million passes; a question costs half as much again as a class
      cls: {maps: 60, curves: 20, robustness: 22}
      ser: {maps: 31, curves: 10, robustness: 14, targets: 4}
      qa: {maps: 40, curves: 14, robustness: 15}
    label_targets: 2
    timings: false
    dataset_settings:
      funsd: &one_job {shard_size: 100}
      cord: *one_job
      sroie: *one_job
      wildreceipt: *one_job
      rvl_cdip: {max_documents: {train: 40000, validation: 2000, test: 4000}}
      doclaynet: {max_documents: {train: 20000, validation: 1000, test: 4000}}
      docvqa: {<<: *one_job, max_documents: {validation: 500}}
    dataset_training:
      rvl_cdip: {epochs: 8}
      doclaynet: {epochs: 8}
      docvqa: {epochs: 5}
    sweep: {documents: {cls: 400, ser: 100, qa: 400}}

  small:  # real data and MiniLM-sized models, for a CPU
    models: [bert-minilm, lilt-minilm, layoutlmv3-minilm]
    methods: &extended [saliency, input_x_gradient, guided_backprop, integrated_gradients, gradient_shap, deeplift,
                        deep_shap, feature_ablation, occlusion, lime, kernel_shap, raw_attention, attention_rollout,
                        random, own_word, nearest_words, hierarchical_shapley]
    findings: [interactions, counterfactuals]
    finding_settings: {counterfactuals: {passes: 16}}
    window: 128
    image_size: 112
    max_targets: 3
    context_steps: 6
    label_targets: 2
    threads: 8
    memory_mb: 4000
    timings: false
    dataset_settings:
      funsd: &few {explain: 10, shard_size: 10, max_documents: {train: 200, validation: 40, test: 60}}
      cord: *few
      sroie: *few
      wildreceipt: *few
      rvl_cdip: {<<: *few, ocr_shards: 2}
      tobacco3482: {<<: *few, ocr_shards: 2}
      doclaynet: *few
      docvqa: *few
    method_settings:
      integrated_gradients: {steps: 16}
      gradient_shap: {samples: 16}
      deep_shap: {references: 8}
      lime: {samples: 64}
      kernel_shap: {samples: 64}
    training:
      cls: &brisk {optimiser: adamw, learning_rate: 1.5e-4, weight_decay: 0.01, warmup_steps: 20, batch_size: 4, epochs: 8, patience: 4}
      ser: *brisk
      qa: *brisk
    dataset_training:
      rvl_cdip: {batch_size: 4}
    sweep: {repeats: 1, documents: {cls: 20, ser: 6, qa: 20}}
    probes: {curve_steps: 16, chunks: 40, subsets: 32, infidelity_draws: 32, sensitivity_draws: 2}

  quick: &quick  # generated pages and tiny untrained models: no network, no data
    datasets: [generated_cls, generated_ser, generated_qa]
    models: [bert-tiny, roberta-tiny, lilt-tiny, layoutlmv3-tiny]
    methods: *extended
    findings: [interactions, counterfactuals]
    window: 64
    image_size: 64
    max_targets: 6
    context_steps: 4
    label_targets: 1
    threads: 1
    memory_mb: 1500
    method_settings:
      integrated_gradients: {steps: 16}
      gradient_shap: {samples: 16}
      deep_shap: {references: 8}
      lime: {samples: 100}
      kernel_shap: {samples: 100}
    training:
      cls: &fresh {optimiser: adamw, learning_rate: 3.0e-3, weight_decay: 0.01, warmup_steps: 20, batch_size: 16, epochs: 4, patience: 2}
      ser: *fresh
      qa: {<<: *fresh, epochs: 12, patience: 6}
    sweep: {repeats: 1, documents: {cls: 20, ser: 20, qa: 20}}
    probes: {curve_steps: 25, subsets: 50, infidelity_draws: 50, sensitivity_draws: 2}

  truth:  # quick's sizes, on pages with a known cause: which methods find it, and which metrics can be trusted
    <<: *quick
    datasets: [planted_word, planted_box, planted_stamp, planted_either, planted_key, planted_header]
    models: [bert-tiny, layoutlm-tiny, layoutlmv3-tiny]  # each runs where it has the cause's modality
    timings: false
    training:
      cls: {<<: *fresh, learning_rate: 1.0e-3, epochs: 16, patience: 5}
