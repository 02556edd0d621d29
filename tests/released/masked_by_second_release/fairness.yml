data: people.csv
protected_columns: [race, sex]
outcome_column: y
favorable_outcome: 1
expectations:
  - { type: expect_intersectional_disparity_to_be_below, threshold: 0.1 }
  - { type: expect_value_gap_to_be_below, value_column: pay, threshold: 100 }
  - type: expect_impact_ratio_to_satisfy_four_fifths_rule
    protected_columns: [sex]
    row_condition: shop == 'x'
    condition_parser: pandas
history: history
report: { output: report.json }
