# H-FCN on landmarks, by the paper's recipe. See every value with: hfcn train --config whfcn --print_config
method: whfcn
