config_version: 4.0
config_variables_file_path: uncommitted/config_variables.yml
plugins_directory: plugins/
stores:
  expectations_store:
    class_name: ExpectationsStore
    store_backend:
      class_name: TupleFilesystemStoreBackend
      base_directory: expectations/
  validation_results_store:
    class_name: ValidationResultsStore
    store_backend:
      class_name: TupleFilesystemStoreBackend
      base_directory: uncommitted/validations/
  checkpoint_store:
    class_name: CheckpointStore
    store_backend:
      class_name: TupleFilesystemStoreBackend
      suppress_store_backend_id: true
      base_directory: checkpoints/
  validation_definition_store:
    class_name: ValidationDefinitionStore
    store_backend:
      class_name: TupleFilesystemStoreBackend
      base_directory: validation_definitions/
  gx_fairness_plugin:
    module_name: gx_fairness.expectations.loading
    class_name: PluginStore
    imports: []
expectations_store_name: expectations_store
validation_results_store_name: validation_results_store
checkpoint_store_name: checkpoint_store
data_docs_sites:
  local_site:
    class_name: SiteBuilder
    show_how_to_buttons: true
    store_backend:
      class_name: TupleFilesystemStoreBackend
      base_directory: uncommitted/data_docs/local_site/
    site_index_builder:
      class_name: DefaultSiteIndexBuilder
fluent_datasources:
  frames:
    type: pandas
    id: 5259b824-f8a8-4f5b-8dac-3b71d392bd2f
    assets:
      frame:
        type: dataframe
        id: ff7f0b9d-656d-4172-9b97-a8c33fcff658
        batch_metadata: {}
        batch_definitions:
          all:
            id: 9d1f8cb5-f99e-4f64-be0c-d4625cf8c111
            partitioner:
analytics_enabled:
data_context_id: 80920e1a-033e-4cb4-968d-72a69d62b04c
