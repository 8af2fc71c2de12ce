<abi-corpus version='2.1'>
  <elf-function-symbols>
    <elf-symbol name='zj_array_append' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_chunk_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_chunk_bounds' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_chunk_runs' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_chunks_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_list_chunks' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_points' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_resize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_array_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_buffer_copy_to_host' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_buffer_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_buffer_data' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_buffer_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cast_element' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_chunk_list_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_chunk_list_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_chunk_list_get_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_finish' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_flush' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_get_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_context_get_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_create_from' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_credential_source_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_credential_source_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_add_search_paths' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_close_driver' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_driver_is_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_error_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_error_remedy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_bar_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_library' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_parameter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_parameter_range' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_properties' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_get_stats_level' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_open_driver' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_parameter_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_register_buffer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_register_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_registration_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_reset_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_set_parameter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_shut_down' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_start_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_cufile_stop_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_current_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_doctor_report_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_doctor_report_json' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_doctor_report_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_doctor_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_batch_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_batch_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_batch_status' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_batch_submit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_batch_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_descriptor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_enqueue' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_flags' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_get_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_open_descriptor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_report_lost_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_start' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_transfer_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_transfer_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_transfer_result' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_transfer_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_file_uses_cufile' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_group_consolidate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_group_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_group_create_from' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_group_erase' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_group_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_group_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_copy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_erase' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_lock' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_keys_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_lock_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_node_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_node_get_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_node_update_attributes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_read_async' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_remote_scheme' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_absent' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_credentials' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_done' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_names' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_reply_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_report_lost_writes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_request_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_request_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_request_on_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_request_result' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_request_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_set_codec_hook' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_set_credential_chain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_set_interrupt_check' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_sparse_count_entries' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_sparse_dense' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_sparse_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_sparse_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_sparse_read_async' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_status_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_store_create' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_store_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_astype' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_byte_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_clip' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_concat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_crops' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_from_memory' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_get_info' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_mask' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_normalize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_normalize_broadcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_pad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_ranges' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_rescale' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_reshape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_stack' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_view_where' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_wait_for_writes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_write' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='zj_write_async' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <elf-variable-symbols>
    <elf-symbol name='constant_ZJ_CODEC_CHECKSUM' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_CODEC_HOOKED' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_CODEC_LOSSY' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_CODEC_READ_ONLY' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_CODEC_VERSION_BOUND' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_DEVICE_CPU' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_FROM_END' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_KEY_SIZE' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_READ_LEND_THREAD' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_STORE_METADATA_FIRST' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_STORE_NO_CONSOLIDATED' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_STORE_NO_MARKERS' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='constant_ZJ_WHOLE_VALUE' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_array_info' size='136' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_chunk_list_info' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_chunk_run' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_codec_call_info' size='96' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_codec_hook' size='48' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_codec_kind' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_codec_traits' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_compat_mode' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_consolidated' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_context_info' size='96' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_context_options' size='88' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_credentials' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_csr_destination' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_count' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_counters' size='512' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_gpu_stats' size='248' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_library' size='8208' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_parameter_kind' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_properties' size='80' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_cufile_stats' size='5008' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_data_type' size='24' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_decoder' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_destination' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_encoder' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_error' size='2048' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_existing' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_file_io' size='64' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_file_stats' size='48' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_io' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_kind' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_missing' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_node_info' size='48' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_open_options' size='72' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_pad_mode' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_selector' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_selector_kind' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_source' size='56' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_stat' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_status' size='4' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_store_callbacks' size='112' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_string' size='16' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='type_zj_view_info' size='40' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='stub.c' language='LANG_C99'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='16384' id='41bf80f3'>
      <subrange length='2048' type-id='f0981eeb' id='e5323efb'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='32768' id='d16c6df4'>
      <subrange length='4096' type-id='f0981eeb' id='bc1b5ddc'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='ZJ_CODEC_CHECKSUM_' id='59526676'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CODEC_CHECKSUM_value' value='4'/>
    </enum-decl>
    <enum-decl name='ZJ_CODEC_HOOKED_' id='6f8a9ff1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CODEC_HOOKED_value' value='8'/>
    </enum-decl>
    <enum-decl name='ZJ_CODEC_LOSSY_' id='314b8471'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CODEC_LOSSY_value' value='1'/>
    </enum-decl>
    <enum-decl name='ZJ_CODEC_READ_ONLY_' id='30fad51a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CODEC_READ_ONLY_value' value='2'/>
    </enum-decl>
    <enum-decl name='ZJ_CODEC_VERSION_BOUND_' id='69d4bee2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CODEC_VERSION_BOUND_value' value='16'/>
    </enum-decl>
    <enum-decl name='ZJ_DEVICE_CPU_' id='b8bdc657'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_DEVICE_CPU_value' value='-1'/>
    </enum-decl>
    <enum-decl name='ZJ_FROM_END_' id='cbb599c8'>
      <underlying-type type-id='94b8df49'/>
      <enumerator name='ZJ_FROM_END_value' value='-1'/>
    </enum-decl>
    <enum-decl name='ZJ_KEY_SIZE_' id='1ed29be1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_KEY_SIZE_value' value='1024'/>
    </enum-decl>
    <enum-decl name='ZJ_READ_LEND_THREAD_' id='63212325'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_READ_LEND_THREAD_value' value='1'/>
    </enum-decl>
    <enum-decl name='ZJ_STORE_METADATA_FIRST_' id='6607ecac'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_STORE_METADATA_FIRST_value' value='4'/>
    </enum-decl>
    <enum-decl name='ZJ_STORE_NO_CONSOLIDATED_' id='19ac976b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_STORE_NO_CONSOLIDATED_value' value='1'/>
    </enum-decl>
    <enum-decl name='ZJ_STORE_NO_MARKERS_' id='d307f035'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_STORE_NO_MARKERS_value' value='2'/>
    </enum-decl>
    <enum-decl name='ZJ_WHOLE_VALUE_' id='faee94a7'>
      <underlying-type type-id='94b8df49'/>
      <enumerator name='ZJ_WHOLE_VALUE_value' value='-1'/>
    </enum-decl>
    <enum-decl name='zj_codec_kind' id='9e703e44'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CODEC_ARRAY_TO_ARRAY' value='0'/>
      <enumerator name='ZJ_CODEC_ARRAY_TO_BYTES' value='1'/>
      <enumerator name='ZJ_CODEC_BYTES_TO_BYTES' value='2'/>
    </enum-decl>
    <enum-decl name='zj_compat_mode' id='e313e91f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_COMPAT_AUTO' value='0'/>
      <enumerator name='ZJ_COMPAT_OFF' value='1'/>
      <enumerator name='ZJ_COMPAT_ON' value='2'/>
    </enum-decl>
    <enum-decl name='zj_consolidated' id='57484796'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CONSOLIDATED_IF_PRESENT' value='0'/>
      <enumerator name='ZJ_CONSOLIDATED_REQUIRE' value='1'/>
      <enumerator name='ZJ_CONSOLIDATED_IGNORE' value='2'/>
    </enum-decl>
    <enum-decl name='zj_cufile_parameter_kind' id='100f767a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_CUFILE_PARAMETER_SIZE' value='0'/>
      <enumerator name='ZJ_CUFILE_PARAMETER_FLAG' value='1'/>
      <enumerator name='ZJ_CUFILE_PARAMETER_TEXT' value='2'/>
    </enum-decl>
    <enum-decl name='zj_decoder' id='a54cbc1b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_DECODER_AUTO' value='0'/>
      <enumerator name='ZJ_DECODER_NVCOMP' value='1'/>
      <enumerator name='ZJ_DECODER_HOST' value='2'/>
      <enumerator name='ZJ_DECODER_NATIVE' value='3'/>
    </enum-decl>
    <enum-decl name='zj_encoder' id='367c81e3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_ENCODER_AUTO' value='0'/>
      <enumerator name='ZJ_ENCODER_NVCOMP' value='1'/>
      <enumerator name='ZJ_ENCODER_HOST' value='2'/>
      <enumerator name='ZJ_ENCODER_NATIVE' value='3'/>
    </enum-decl>
    <enum-decl name='zj_existing' id='7802bd90'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_EXISTING_FAIL' value='0'/>
      <enumerator name='ZJ_EXISTING_REPLACE' value='1'/>
      <enumerator name='ZJ_EXISTING_OPEN' value='2'/>
    </enum-decl>
    <enum-decl name='zj_io' id='0dd500bd'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_IO_AUTO' value='0'/>
      <enumerator name='ZJ_IO_CUFILE' value='1'/>
      <enumerator name='ZJ_IO_POSIX' value='2'/>
      <enumerator name='ZJ_IO_DIRECT' value='3'/>
    </enum-decl>
    <enum-decl name='zj_kind' id='530c95d7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_KIND_BOOL' value='0'/>
      <enumerator name='ZJ_KIND_INT' value='1'/>
      <enumerator name='ZJ_KIND_UINT' value='2'/>
      <enumerator name='ZJ_KIND_FLOAT' value='3'/>
      <enumerator name='ZJ_KIND_BFLOAT16' value='4'/>
      <enumerator name='ZJ_KIND_COMPLEX' value='5'/>
      <enumerator name='ZJ_KIND_DATETIME' value='6'/>
      <enumerator name='ZJ_KIND_TIMEDELTA' value='7'/>
      <enumerator name='ZJ_KIND_FIXED_BYTES' value='8'/>
      <enumerator name='ZJ_KIND_FIXED_TEXT' value='9'/>
      <enumerator name='ZJ_KIND_RAW' value='10'/>
      <enumerator name='ZJ_KIND_STRUCTURED' value='11'/>
      <enumerator name='ZJ_KIND_TEXT' value='12'/>
      <enumerator name='ZJ_KIND_BYTES' value='13'/>
      <enumerator name='ZJ_KIND_FLOAT8_E3M4' value='14'/>
      <enumerator name='ZJ_KIND_FLOAT8_E4M3' value='15'/>
      <enumerator name='ZJ_KIND_FLOAT8_E4M3B11FNUZ' value='16'/>
      <enumerator name='ZJ_KIND_FLOAT8_E4M3FN' value='17'/>
      <enumerator name='ZJ_KIND_FLOAT8_E4M3FNUZ' value='18'/>
      <enumerator name='ZJ_KIND_FLOAT8_E5M2' value='19'/>
      <enumerator name='ZJ_KIND_FLOAT8_E5M2FNUZ' value='20'/>
      <enumerator name='ZJ_KIND_FLOAT8_E8M0FNU' value='21'/>
      <enumerator name='ZJ_KIND_FLOAT4_E2M1FN' value='22'/>
      <enumerator name='ZJ_KIND_INT2' value='23'/>
      <enumerator name='ZJ_KIND_INT4' value='24'/>
      <enumerator name='ZJ_KIND_UINT2' value='25'/>
      <enumerator name='ZJ_KIND_UINT4' value='26'/>
    </enum-decl>
    <enum-decl name='zj_missing' id='edcd584b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_MISSING_FILL' value='0'/>
      <enumerator name='ZJ_MISSING_RAISE' value='1'/>
    </enum-decl>
    <enum-decl name='zj_pad_mode' id='71918f1c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_PAD_CONSTANT' value='0'/>
      <enumerator name='ZJ_PAD_EDGE' value='1'/>
      <enumerator name='ZJ_PAD_WRAP' value='2'/>
      <enumerator name='ZJ_PAD_REFLECT' value='3'/>
      <enumerator name='ZJ_PAD_SYMMETRIC' value='4'/>
    </enum-decl>
    <enum-decl name='zj_selector_kind' id='3de270e3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_SELECT_ALL' value='0'/>
      <enumerator name='ZJ_SELECT_INDEX' value='1'/>
      <enumerator name='ZJ_SELECT_SLICE' value='2'/>
      <enumerator name='ZJ_SELECT_LIST' value='3'/>
    </enum-decl>
    <enum-decl name='zj_status' id='a3112d4b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='ZJ_OK' value='0'/>
      <enumerator name='ZJ_ERROR_INVALID_ARGUMENT' value='1'/>
      <enumerator name='ZJ_ERROR_INDEX' value='2'/>
      <enumerator name='ZJ_ERROR_NOT_FOUND' value='3'/>
      <enumerator name='ZJ_ERROR_METADATA' value='4'/>
      <enumerator name='ZJ_ERROR_UNSUPPORTED' value='5'/>
      <enumerator name='ZJ_ERROR_CORRUPT_CHUNK' value='6'/>
      <enumerator name='ZJ_ERROR_STORE' value='7'/>
      <enumerator name='ZJ_ERROR_DEVICE' value='8'/>
      <enumerator name='ZJ_ERROR_OUT_OF_MEMORY' value='9'/>
      <enumerator name='ZJ_ERROR_CANCELLED' value='10'/>
      <enumerator name='ZJ_ERROR_INTERNAL' value='11'/>
      <enumerator name='ZJ_ERROR_EXISTS' value='12'/>
      <enumerator name='ZJ_ERROR_READ_ONLY' value='13'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='zj_array_info' size-in-bits='1088' is-struct='yes' visibility='default' id='708c05fc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ndim' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='chunks' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shards' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='dimension_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='data_type' type-id='be8f36ce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='fill_value' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='fill_value_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='codecs' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='gpu_decodable' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='host_reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='grid_shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='whole_shards' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='codec_traits' type-id='8e2eeb5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='codec_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_chunk_list_info' size-in-bits='128' is-struct='yes' visibility='default' id='83921941'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='listed' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_chunk_run' size-in-bits='128' is-struct='yes' visibility='default' id='90f63f51'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='length' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_codec_call_info' size-in-bits='768' is-struct='yes' visibility='default' id='e4ada41a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='configuration' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='zarr_format' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data_type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='big_endian' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='ndim' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='fill_value' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='fill_value_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='following' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_codec_hook' size-in-bits='384' is-struct='yes' visibility='default' id='ef377a0a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='find' type-id='866cf469' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='decode' type-id='866cf469' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='encode' type-id='866cf469' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_codec_traits' size-in-bits='192' is-struct='yes' visibility='default' id='70724528'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='stream' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_context_info' size-in-bits='768' is-struct='yes' visibility='default' id='c34aa1e2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='decoder' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='gpu_memory' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='host_memory' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='device_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='nvcomp_version' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='nvcomp_problem' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='gpu_cache' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='host_cache' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='encoder' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='io' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='disk_cache' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='disk_cache_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_context_options' size-in-bits='704' is-struct='yes' visibility='default' id='e57c3d34'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='decoder' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='gpu_memory' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='host_memory' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='nvcomp_paths' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='gpu_cache' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='host_cache' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='encoder' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='io' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='disk_cache' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='disk_cache_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_credentials' size-in-bits='320' is-struct='yes' visibility='default' id='eeb13930'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='access_key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='secret_key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='token' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='expiry' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_csr_destination' size-in-bits='512' is-struct='yes' visibility='default' id='aa173c8d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='indices' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='indptr' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='index_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='canonical' type-id='4aafb922' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_cufile_count' size-in-bits='128' is-struct='yes' visibility='default' id='5b4c5c04'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ok' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='err' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_cufile_counters' size-in-bits='4096' is-struct='yes' visibility='default' id='823f44e0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='read_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='write_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='hdl_register_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='hdl_deregister_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='buf_register_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='buf_deregister_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='read_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='write_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='read_bw_bytes_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='write_bw_bytes_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='read_lat_avg_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='write_lat_avg_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='read_ops_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='write_ops_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='read_lat_sum_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='write_lat_sum_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='batch_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='batch_complete_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='batch_setup_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='batch_cancel_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='batch_destroy_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='batch_enqueued_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='batch_posix_enqueued_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='batch_processed_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2432'>
        <var-decl name='batch_posix_processed_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2560'>
        <var-decl name='batch_nvfs_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2688'>
        <var-decl name='batch_p2p_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2816'>
        <var-decl name='batch_aio_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2944'>
        <var-decl name='batch_iouring_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3072'>
        <var-decl name='batch_mixed_io_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3200'>
        <var-decl name='batch_total_submit_ops' type-id='12f550cb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3328'>
        <var-decl name='batch_read_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3392'>
        <var-decl name='batch_write_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3456'>
        <var-decl name='batch_read_bw_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3520'>
        <var-decl name='batch_write_bw_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3584'>
        <var-decl name='batch_submit_lat_avg_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3648'>
        <var-decl name='batch_completion_lat_avg_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3712'>
        <var-decl name='batch_submit_ops_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3776'>
        <var-decl name='batch_complete_ops_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3840'>
        <var-decl name='batch_submit_lat_sum_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3904'>
        <var-decl name='batch_completion_lat_sum_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3968'>
        <var-decl name='last_batch_read_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4032'>
        <var-decl name='last_batch_write_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_cufile_gpu_stats' size-in-bits='1984' is-struct='yes' visibility='default' id='e53fc1f5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='uuid' type-id='fa9986a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='read_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='read_bw_bytes_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='read_utilization' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='read_duration_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='n_total_reads' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='n_p2p_reads' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='n_nvfs_reads' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='n_posix_reads' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='n_unaligned_reads' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='n_dr_reads' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='n_sparse_regions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='n_inline_regions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='n_reads_err' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='writes_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='write_bw_bytes_per_sec' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='write_utilization' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='write_duration_us' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='n_total_writes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='n_p2p_writes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='n_nvfs_writes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='n_posix_writes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='n_unaligned_writes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='n_dr_writes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='n_writes_err' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='n_mmap' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='n_mmap_ok' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='n_mmap_err' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='n_mmap_free' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='reg_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_cufile_library' size-in-bits='65664' is-struct='yes' visibility='default' id='3a4d9c00'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='major' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='minor' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='path' type-id='d16c6df4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32896'>
        <var-decl name='log' type-id='d16c6df4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_cufile_properties' size-in-bits='640' is-struct='yes' visibility='default' id='efae700c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='nvfs_major' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='nvfs_minor' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='status_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='control_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='feature_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='max_batch_io_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_batch_io_timeout_ms' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='poll_threshold_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='max_direct_io_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='max_device_cache_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='per_buffer_cache_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='max_device_pinned_mem_size' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_cufile_stats' size-in-bits='40064' is-struct='yes' visibility='default' id='2064cdbc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='level' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='num_gpus' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='counters' type-id='7bd102e1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4224'>
        <var-decl name='read_size_kb_hist' type-id='c830a673' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6272'>
        <var-decl name='write_size_kb_hist' type-id='c830a673' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8320'>
        <var-decl name='per_gpu_stats' type-id='0c0154f0' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_data_type' size-in-bits='192' is-struct='yes' visibility='default' id='95741073'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='descriptor' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_destination' size-in-bits='320' is-struct='yes' visibility='default' id='ab1aa3da'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='strides' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_error' size-in-bits='16384' is-struct='yes' visibility='default' id='b82293a0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='message' type-id='41bf80f3' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_file_io' size-in-bits='512' is-struct='yes' visibility='default' id='defc6c49'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='file' type-id='cbbdc966' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='write' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='file_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='task_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_file_stats' size-in-bits='384' is-struct='yes' visibility='default' id='2de75394'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes_cufile' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes_cufile_dma' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bytes_cufile_compat' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='bytes_pinned' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bytes_host' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_node_info' size-in-bits='384' is-struct='yes' visibility='default' id='81f52fc3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='location' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='zarr_format' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='metadata' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='attributes' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='array' type-id='b31345bf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='writable' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_open_options' size-in-bits='576' is-struct='yes' visibility='default' id='7b76ff0f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='missing' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='consolidated' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='immutable' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='metadata' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='writable' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='fsync' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='storage_options' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='credentials' type-id='36993726' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='store' type-id='591589fc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='never_sync' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='decodes_attributes' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_selector' size-in-bits='320' is-struct='yes' visibility='default' id='dd16b093'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='step' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='indices' type-id='505bed1a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_source' size-in-bits='448' is-struct='yes' visibility='default' id='a3b728db'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='device' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='strides' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stream' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_stat' size-in-bits='128' is-struct='yes' visibility='default' id='a6d9b7cc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_store_callbacks' size-in-bits='896' is-struct='yes' visibility='default' id='3e778fe0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='get' type-id='77c338fa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='ranges' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='list' type-id='af279022' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='set' type-id='d883c070' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='erase' type-id='af279022' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='clear' type-id='af279022' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='walk' type-id='af279022' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='cache_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='version' type-id='af279022' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_string' size-in-bits='128' is-struct='yes' visibility='default' id='0a61ed27'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='zj_view_info' size-in-bits='320' is-struct='yes' visibility='default' id='39df4094'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ndim' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='data_type' type-id='be8f36ce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <typedef-decl name='zj_array_info' type-id='708c05fc' id='2f4f39df'/>
    <typedef-decl name='zj_buffer' type-id='2c96e120' id='da30b35b'/>
    <typedef-decl name='zj_chunk_list' type-id='5b69e9fc' id='b64712cf'/>
    <typedef-decl name='zj_chunk_list_info' type-id='83921941' id='73aa024c'/>
    <typedef-decl name='zj_chunk_run' type-id='90f63f51' id='b9f9b300'/>
    <typedef-decl name='zj_codec_call_info' type-id='e4ada41a' id='60a9cde3'/>
    <typedef-decl name='zj_codec_hook' type-id='ef377a0a' id='a858d6d9'/>
    <typedef-decl name='zj_codec_traits' type-id='70724528' id='1cd2ece3'/>
    <typedef-decl name='zj_completion' type-id='40f2848b' id='376a7c87'/>
    <typedef-decl name='zj_context' type-id='65244e21' id='d9aa9ddc'/>
    <typedef-decl name='zj_context_info' type-id='c34aa1e2' id='b282a6e1'/>
    <typedef-decl name='zj_context_options' type-id='e57c3d34' id='a8ed5801'/>
    <typedef-decl name='zj_credential_source' type-id='c90aa7d1' id='c51fe598'/>
    <typedef-decl name='zj_credentials' type-id='eeb13930' id='3b796531'/>
    <typedef-decl name='zj_csr_destination' type-id='aa173c8d' id='4c752c14'/>
    <typedef-decl name='zj_cufile_count' type-id='5b4c5c04' id='12f550cb'/>
    <typedef-decl name='zj_cufile_counters' type-id='823f44e0' id='7bd102e1'/>
    <typedef-decl name='zj_cufile_gpu_stats' type-id='e53fc1f5' id='affd8c02'/>
    <typedef-decl name='zj_cufile_library' type-id='3a4d9c00' id='c332027f'/>
    <typedef-decl name='zj_cufile_properties' type-id='efae700c' id='51fc9d19'/>
    <typedef-decl name='zj_cufile_registration' type-id='50bf3348' id='7e3802d5'/>
    <typedef-decl name='zj_cufile_stats' type-id='2064cdbc' id='df1b6f1f'/>
    <typedef-decl name='zj_data_type' type-id='95741073' id='be8f36ce'/>
    <typedef-decl name='zj_destination' type-id='ab1aa3da' id='1c89561f'/>
    <typedef-decl name='zj_doctor_report' type-id='8c0ecad8' id='e21636c9'/>
    <typedef-decl name='zj_error' type-id='b82293a0' id='e50b61b1'/>
    <typedef-decl name='zj_file' type-id='48272a90' id='6f7fc423'/>
    <typedef-decl name='zj_file_batch' type-id='f9a24b93' id='f91fe6bc'/>
    <typedef-decl name='zj_file_io' type-id='defc6c49' id='479e4998'/>
    <typedef-decl name='zj_file_stats' type-id='2de75394' id='f61a653f'/>
    <typedef-decl name='zj_file_transfer' type-id='ab03198e' id='dca79987'/>
    <typedef-decl name='zj_keys' type-id='cc34c21a' id='a21857ad'/>
    <typedef-decl name='zj_lock' type-id='c4b726e1' id='b3a15222'/>
    <typedef-decl name='zj_node' type-id='a0fe56c2' id='5d0a05ed'/>
    <typedef-decl name='zj_node_info' type-id='81f52fc3' id='3aaabbe6'/>
    <typedef-decl name='zj_open_options' type-id='7b76ff0f' id='0fdc33cc'/>
    <typedef-decl name='zj_reply' type-id='107ccbca' id='c0cddf87'/>
    <typedef-decl name='zj_request' type-id='966375db' id='dd1d6112'/>
    <typedef-decl name='zj_selector' type-id='dd16b093' id='174ec3dc'/>
    <typedef-decl name='zj_source' type-id='a3b728db' id='a11b7fb8'/>
    <typedef-decl name='zj_sparse' type-id='79f64062' id='27cfe005'/>
    <typedef-decl name='zj_stat' type-id='a6d9b7cc' id='97cf0c77'/>
    <typedef-decl name='zj_status' type-id='a3112d4b' id='82a92acf'/>
    <typedef-decl name='zj_store' type-id='664be4c7' id='5f22858e'/>
    <typedef-decl name='zj_store_callbacks' type-id='3e778fe0' id='a158877d'/>
    <typedef-decl name='zj_view' type-id='dfe3f1a7' id='86edacd8'/>
    <typedef-decl name='zj_view_info' type-id='39df4094' id='f44fb0c5'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='2048' id='c830a673'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='128' id='fa9986a5'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unnamed-enum-underlying-type-64' is-anonymous='yes' size-in-bits='64' alignment-in-bits='64' id='94b8df49'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <array-type-def dimensions='1' type-id='affd8c02' size-in-bits='31744' id='0c0154f0'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='505bed1a' const='yes' id='53d0b9e5'/>
    <pointer-type-def type-id='53d0b9e5' size-in-bits='64' id='c09480dd'/>
    <qualified-type-def type-id='b96825af' const='yes' id='2b61797f'/>
    <pointer-type-def type-id='2b61797f' size-in-bits='64' id='9f7200cf'/>
    <qualified-type-def type-id='2f4f39df' const='yes' id='9695f68f'/>
    <pointer-type-def type-id='9695f68f' size-in-bits='64' id='b31345bf'/>
    <qualified-type-def type-id='da30b35b' const='yes' id='30c0c00b'/>
    <pointer-type-def type-id='30c0c00b' size-in-bits='64' id='e06e73f3'/>
    <qualified-type-def type-id='b64712cf' const='yes' id='7405daff'/>
    <pointer-type-def type-id='7405daff' size-in-bits='64' id='7a377d4f'/>
    <qualified-type-def type-id='73aa024c' const='yes' id='78bb157c'/>
    <pointer-type-def type-id='78bb157c' size-in-bits='64' id='64829662'/>
    <qualified-type-def type-id='60a9cde3' const='yes' id='a64312f3'/>
    <pointer-type-def type-id='a64312f3' size-in-bits='64' id='9496ab9b'/>
    <qualified-type-def type-id='a858d6d9' const='yes' id='aae94329'/>
    <pointer-type-def type-id='aae94329' size-in-bits='64' id='10347db9'/>
    <qualified-type-def type-id='1cd2ece3' const='yes' id='cf60ac33'/>
    <pointer-type-def type-id='cf60ac33' size-in-bits='64' id='8e2eeb5b'/>
    <qualified-type-def type-id='d9aa9ddc' const='yes' id='907ea5cc'/>
    <pointer-type-def type-id='907ea5cc' size-in-bits='64' id='5d5f2912'/>
    <qualified-type-def type-id='b282a6e1' const='yes' id='bd988f91'/>
    <pointer-type-def type-id='bd988f91' size-in-bits='64' id='322a4361'/>
    <qualified-type-def type-id='a8ed5801' const='yes' id='bca5b131'/>
    <pointer-type-def type-id='bca5b131' size-in-bits='64' id='13d5cd81'/>
    <qualified-type-def type-id='c51fe598' const='yes' id='3a927c28'/>
    <pointer-type-def type-id='3a927c28' size-in-bits='64' id='36993726'/>
    <qualified-type-def type-id='3b796531' const='yes' id='f429c861'/>
    <pointer-type-def type-id='f429c861' size-in-bits='64' id='a8c64e11'/>
    <qualified-type-def type-id='4c752c14' const='yes' id='2c5059e4'/>
    <pointer-type-def type-id='2c5059e4' size-in-bits='64' id='907d5f4a'/>
    <qualified-type-def type-id='1c89561f' const='yes' id='ffc9550f'/>
    <pointer-type-def type-id='ffc9550f' size-in-bits='64' id='cef1093f'/>
    <qualified-type-def type-id='e21636c9' const='yes' id='362ce9f9'/>
    <pointer-type-def type-id='362ce9f9' size-in-bits='64' id='1bb41729'/>
    <qualified-type-def type-id='6f7fc423' const='yes' id='9ba3dc53'/>
    <pointer-type-def type-id='9ba3dc53' size-in-bits='64' id='7bf4127b'/>
    <qualified-type-def type-id='f91fe6bc' const='yes' id='a3a008ec'/>
    <pointer-type-def type-id='a3a008ec' size-in-bits='64' id='5aedcfb2'/>
    <qualified-type-def type-id='479e4998' const='yes' id='7ccdac48'/>
    <pointer-type-def type-id='7ccdac48' size-in-bits='64' id='d9c65e46'/>
    <qualified-type-def type-id='dca79987' const='yes' id='49bbceb7'/>
    <pointer-type-def type-id='49bbceb7' size-in-bits='64' id='afa64127'/>
    <qualified-type-def type-id='a21857ad' const='yes' id='42c246dd'/>
    <pointer-type-def type-id='42c246dd' size-in-bits='64' id='0ed5b6d5'/>
    <qualified-type-def type-id='5d0a05ed' const='yes' id='a279401d'/>
    <pointer-type-def type-id='a279401d' size-in-bits='64' id='fbe01695'/>
    <qualified-type-def type-id='fbe01695' const='yes' id='2525348a'/>
    <pointer-type-def type-id='2525348a' size-in-bits='64' id='1991d7e0'/>
    <qualified-type-def type-id='3aaabbe6' const='yes' id='76aff396'/>
    <pointer-type-def type-id='76aff396' size-in-bits='64' id='92fcb0f4'/>
    <qualified-type-def type-id='0fdc33cc' const='yes' id='d74a7edc'/>
    <pointer-type-def type-id='d74a7edc' size-in-bits='64' id='e045dd42'/>
    <qualified-type-def type-id='dd1d6112' const='yes' id='9ad13682'/>
    <pointer-type-def type-id='9ad13682' size-in-bits='64' id='5f590a78'/>
    <qualified-type-def type-id='174ec3dc' const='yes' id='0061112c'/>
    <pointer-type-def type-id='0061112c' size-in-bits='64' id='9ecdcc72'/>
    <qualified-type-def type-id='a11b7fb8' const='yes' id='6fc3ec08'/>
    <pointer-type-def type-id='6fc3ec08' size-in-bits='64' id='136cb986'/>
    <qualified-type-def type-id='27cfe005' const='yes' id='1cb14ef5'/>
    <pointer-type-def type-id='1cb14ef5' size-in-bits='64' id='0a1f290d'/>
    <qualified-type-def type-id='5f22858e' const='yes' id='ea417bbe'/>
    <pointer-type-def type-id='ea417bbe' size-in-bits='64' id='591589fc'/>
    <qualified-type-def type-id='a158877d' const='yes' id='670d2ead'/>
    <pointer-type-def type-id='670d2ead' size-in-bits='64' id='c0c03e85'/>
    <qualified-type-def type-id='86edacd8' const='yes' id='a8139a08'/>
    <pointer-type-def type-id='a8139a08' size-in-bits='64' id='b8dba386'/>
    <qualified-type-def type-id='b8dba386' const='yes' id='4d510e39'/>
    <pointer-type-def type-id='4d510e39' size-in-bits='64' id='c99927e9'/>
    <qualified-type-def type-id='f44fb0c5' const='yes' id='9be66df5'/>
    <pointer-type-def type-id='9be66df5' size-in-bits='64' id='4abef60d'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='9efbfb11' size-in-bits='64' id='b9b212f5'/>
    <pointer-type-def type-id='b3738d83' size-in-bits='64' id='f30b7aa7'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='1cc1555d' size-in-bits='64' id='bf36d011'/>
    <pointer-type-def type-id='8fb9b948' size-in-bits='64' id='77c338fa'/>
    <pointer-type-def type-id='1cad69fe' size-in-bits='64' id='d883c070'/>
    <pointer-type-def type-id='e5814d40' size-in-bits='64' id='af279022'/>
    <pointer-type-def type-id='1d116ef5' size-in-bits='64' id='866cf469'/>
    <pointer-type-def type-id='1a81754c' size-in-bits='64' id='242fa526'/>
    <pointer-type-def type-id='bf63d087' size-in-bits='64' id='40f2848b'/>
    <pointer-type-def type-id='b62a7f8f' size-in-bits='64' id='631c6a9b'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='da30b35b' size-in-bits='64' id='a437fe16'/>
    <pointer-type-def type-id='a437fe16' size-in-bits='64' id='c0253874'/>
    <pointer-type-def type-id='b64712cf' size-in-bits='64' id='b6976dfa'/>
    <pointer-type-def type-id='b6976dfa' size-in-bits='64' id='4061de70'/>
    <pointer-type-def type-id='b9f9b300' size-in-bits='64' id='ca816579'/>
    <pointer-type-def type-id='d9aa9ddc' size-in-bits='64' id='ba20c889'/>
    <pointer-type-def type-id='ba20c889' size-in-bits='64' id='a49bd899'/>
    <pointer-type-def type-id='c51fe598' size-in-bits='64' id='20f99c19'/>
    <pointer-type-def type-id='20f99c19' size-in-bits='64' id='1bf0e449'/>
    <pointer-type-def type-id='c332027f' size-in-bits='64' id='890fb416'/>
    <pointer-type-def type-id='51fc9d19' size-in-bits='64' id='59b642ca'/>
    <pointer-type-def type-id='7e3802d5' size-in-bits='64' id='a5cdf27e'/>
    <pointer-type-def type-id='a5cdf27e' size-in-bits='64' id='57347a3c'/>
    <pointer-type-def type-id='df1b6f1f' size-in-bits='64' id='d22d7aca'/>
    <pointer-type-def type-id='e21636c9' size-in-bits='64' id='5450221e'/>
    <pointer-type-def type-id='5450221e' size-in-bits='64' id='ee25d7dc'/>
    <pointer-type-def type-id='e50b61b1' size-in-bits='64' id='e2f329f6'/>
    <pointer-type-def type-id='6f7fc423' size-in-bits='64' id='cbbdc966'/>
    <pointer-type-def type-id='cbbdc966' size-in-bits='64' id='07c3e2a4'/>
    <pointer-type-def type-id='f91fe6bc' size-in-bits='64' id='31abe833'/>
    <pointer-type-def type-id='31abe833' size-in-bits='64' id='4a9e5f5b'/>
    <pointer-type-def type-id='f61a653f' size-in-bits='64' id='7f5287c2'/>
    <pointer-type-def type-id='dca79987' size-in-bits='64' id='980189b4'/>
    <pointer-type-def type-id='980189b4' size-in-bits='64' id='e86ba3ba'/>
    <pointer-type-def type-id='a21857ad' size-in-bits='64' id='4ee15028'/>
    <pointer-type-def type-id='4ee15028' size-in-bits='64' id='2eb0f326'/>
    <pointer-type-def type-id='b3a15222' size-in-bits='64' id='caf8b099'/>
    <pointer-type-def type-id='caf8b099' size-in-bits='64' id='387e29c9'/>
    <pointer-type-def type-id='5d0a05ed' size-in-bits='64' id='6b539950'/>
    <pointer-type-def type-id='6b539950' size-in-bits='64' id='6e9a9b0e'/>
    <pointer-type-def type-id='c0cddf87' size-in-bits='64' id='997ae768'/>
    <pointer-type-def type-id='dd1d6112' size-in-bits='64' id='6bd4a4ab'/>
    <pointer-type-def type-id='6bd4a4ab' size-in-bits='64' id='40bef713'/>
    <pointer-type-def type-id='27cfe005' size-in-bits='64' id='b4fd97b0'/>
    <pointer-type-def type-id='b4fd97b0' size-in-bits='64' id='8535a76e'/>
    <pointer-type-def type-id='97cf0c77' size-in-bits='64' id='060411aa'/>
    <pointer-type-def type-id='5f22858e' size-in-bits='64' id='59a8af0f'/>
    <pointer-type-def type-id='59a8af0f' size-in-bits='64' id='498bb73f'/>
    <pointer-type-def type-id='86edacd8' size-in-bits='64' id='3593ad7f'/>
    <pointer-type-def type-id='3593ad7f' size-in-bits='64' id='ac79dccf'/>
    <class-decl name='zj_buffer' is-struct='yes' visibility='default' is-declaration-only='yes' id='2c96e120'/>
    <class-decl name='zj_chunk_list' is-struct='yes' visibility='default' is-declaration-only='yes' id='5b69e9fc'/>
    <class-decl name='zj_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='65244e21'/>
    <class-decl name='zj_credential_source' is-struct='yes' visibility='default' is-declaration-only='yes' id='c90aa7d1'/>
    <class-decl name='zj_cufile_registration' is-struct='yes' visibility='default' is-declaration-only='yes' id='50bf3348'/>
    <class-decl name='zj_doctor_report' is-struct='yes' visibility='default' is-declaration-only='yes' id='8c0ecad8'/>
    <class-decl name='zj_file' is-struct='yes' visibility='default' is-declaration-only='yes' id='48272a90'/>
    <class-decl name='zj_file_batch' is-struct='yes' visibility='default' is-declaration-only='yes' id='f9a24b93'/>
    <class-decl name='zj_file_transfer' is-struct='yes' visibility='default' is-declaration-only='yes' id='ab03198e'/>
    <class-decl name='zj_keys' is-struct='yes' visibility='default' is-declaration-only='yes' id='cc34c21a'/>
    <class-decl name='zj_lock' is-struct='yes' visibility='default' is-declaration-only='yes' id='c4b726e1'/>
    <class-decl name='zj_node' is-struct='yes' visibility='default' is-declaration-only='yes' id='a0fe56c2'/>
    <class-decl name='zj_reply' is-struct='yes' visibility='default' is-declaration-only='yes' id='107ccbca'/>
    <class-decl name='zj_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='966375db'/>
    <class-decl name='zj_sparse' is-struct='yes' visibility='default' is-declaration-only='yes' id='79f64062'/>
    <class-decl name='zj_store' is-struct='yes' visibility='default' is-declaration-only='yes' id='664be4c7'/>
    <class-decl name='zj_view' is-struct='yes' visibility='default' is-declaration-only='yes' id='dfe3f1a7'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='zj_version' mangled-name='zj_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_version'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_status_name' mangled-name='zj_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_status_name'>
      <parameter type-id='3ff5601b' name='status'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_current_device' mangled-name='zj_current_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_current_device'>
      <parameter type-id='4aafb922' name='device'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_buffer_create' mangled-name='zj_buffer_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_buffer_create'>
      <parameter type-id='3ff5601b' name='device'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='c0253874' name='buffer'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_buffer_data' mangled-name='zj_buffer_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_buffer_data'>
      <parameter type-id='e06e73f3' name='buffer'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='zj_buffer_copy_to_host' mangled-name='zj_buffer_copy_to_host' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_buffer_copy_to_host'>
      <parameter type-id='e06e73f3' name='buffer'/>
      <parameter type-id='eaa32e2f' name='host'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_buffer_free' mangled-name='zj_buffer_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_buffer_free'>
      <parameter type-id='a437fe16' name='buffer'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_bytes' mangled-name='zj_reply_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_bytes'>
      <parameter type-id='997ae768' name='reply'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='b7f9d8e6' name='release'/>
      <parameter type-id='eaa32e2f' name='owner'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_names' mangled-name='zj_reply_names' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_names'>
      <parameter type-id='997ae768' name='reply'/>
      <parameter type-id='13956559' name='names'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_credentials' mangled-name='zj_reply_credentials' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_credentials'>
      <parameter type-id='997ae768' name='reply'/>
      <parameter type-id='a8c64e11' name='credentials'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_version' mangled-name='zj_reply_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_version'>
      <parameter type-id='997ae768' name='reply'/>
      <parameter type-id='80f4b756' name='version'/>
      <parameter type-id='9c313c2d' name='size'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_done' mangled-name='zj_reply_done' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_done'>
      <parameter type-id='997ae768' name='reply'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_absent' mangled-name='zj_reply_absent' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_absent'>
      <parameter type-id='997ae768' name='reply'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_reply_error' mangled-name='zj_reply_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_reply_error'>
      <parameter type-id='997ae768' name='reply'/>
      <parameter type-id='80f4b756' name='message'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_store_create' mangled-name='zj_store_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_store_create'>
      <parameter type-id='c0c03e85' name='callbacks'/>
      <parameter type-id='498bb73f' name='store'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_store_free' mangled-name='zj_store_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_store_free'>
      <parameter type-id='59a8af0f' name='store'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_credential_source_create' mangled-name='zj_credential_source_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_credential_source_create'>
      <parameter type-id='631c6a9b' name='fetch'/>
      <parameter type-id='b7f9d8e6' name='release'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='1bf0e449' name='source'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_credential_source_free' mangled-name='zj_credential_source_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_credential_source_free'>
      <parameter type-id='20f99c19' name='source'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_set_credential_chain' mangled-name='zj_set_credential_chain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_set_credential_chain'>
      <parameter type-id='80f4b756' name='cloud'/>
      <parameter type-id='bf36d011' name='fetch'/>
      <parameter type-id='b7f9d8e6' name='release'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_set_codec_hook' mangled-name='zj_set_codec_hook' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_set_codec_hook'>
      <parameter type-id='10347db9' name='hook'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_context_create' mangled-name='zj_context_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_create'>
      <parameter type-id='13d5cd81' name='options'/>
      <parameter type-id='a49bd899' name='context'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_context_get_info' mangled-name='zj_context_get_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_get_info'>
      <parameter type-id='5d5f2912' name='context'/>
      <return type-id='322a4361'/>
    </function-decl>
    <function-decl name='zj_context_get_stats' mangled-name='zj_context_get_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_get_stats'>
      <parameter type-id='5d5f2912' name='context'/>
      <parameter type-id='060411aa' name='stats'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='zj_context_flush' mangled-name='zj_context_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_flush'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_context_close' mangled-name='zj_context_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_close'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_context_free' mangled-name='zj_context_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_free'>
      <parameter type-id='ba20c889' name='context'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_cufile_add_search_paths' mangled-name='zj_cufile_add_search_paths' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_add_search_paths'>
      <parameter type-id='80f4b756' name='paths'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_cufile_get_library' mangled-name='zj_cufile_get_library' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_library'>
      <parameter type-id='890fb416' name='library'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_open_driver' mangled-name='zj_cufile_open_driver' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_open_driver'>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_close_driver' mangled-name='zj_cufile_close_driver' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_close_driver'>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_driver_is_open' mangled-name='zj_cufile_driver_is_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_driver_is_open'>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='zj_cufile_shut_down' mangled-name='zj_cufile_shut_down' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_shut_down'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_cufile_get_properties' mangled-name='zj_cufile_get_properties' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_properties'>
      <parameter type-id='59b642ca' name='properties'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_get_bar_size' mangled-name='zj_cufile_get_bar_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_bar_size'>
      <parameter type-id='3ff5601b' name='device'/>
      <parameter type-id='78c01427' name='kib'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_parameter_name' mangled-name='zj_cufile_parameter_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_parameter_name'>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='4aafb922' name='kind'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_cufile_get_parameter' mangled-name='zj_cufile_get_parameter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_parameter'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='26a90f95' name='value'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_set_parameter' mangled-name='zj_cufile_set_parameter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_set_parameter'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='80f4b756' name='value'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_get_parameter_range' mangled-name='zj_cufile_get_parameter_range' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_parameter_range'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='78c01427' name='least'/>
      <parameter type-id='78c01427' name='most'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_error_name' mangled-name='zj_cufile_error_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_error_name'>
      <parameter type-id='3ff5601b' name='code'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_cufile_error_remedy' mangled-name='zj_cufile_error_remedy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_error_remedy'>
      <parameter type-id='3ff5601b' name='code'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_cufile_register_buffer' mangled-name='zj_cufile_register_buffer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_register_buffer'>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='57347a3c' name='registration'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_register_stream' mangled-name='zj_cufile_register_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_register_stream'>
      <parameter type-id='eaa32e2f' name='stream'/>
      <parameter type-id='57347a3c' name='registration'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_registration_free' mangled-name='zj_cufile_registration_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_registration_free'>
      <parameter type-id='a5cdf27e' name='registration'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_file_open' mangled-name='zj_file_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_open'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='80f4b756' name='flags'/>
      <parameter type-id='3ff5601b' name='compat_mode'/>
      <parameter type-id='07c3e2a4' name='file'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_open_descriptor' mangled-name='zj_file_open_descriptor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_open_descriptor'>
      <parameter type-id='95e97e5e' name='descriptor'/>
      <parameter type-id='3ff5601b' name='compat_mode'/>
      <parameter type-id='07c3e2a4' name='file'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_free' mangled-name='zj_file_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_free'>
      <parameter type-id='cbbdc966' name='file'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_file_descriptor' mangled-name='zj_file_descriptor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_descriptor'>
      <parameter type-id='7bf4127b' name='file'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='zj_file_flags' mangled-name='zj_file_flags' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_flags'>
      <parameter type-id='7bf4127b' name='file'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='zj_file_uses_cufile' mangled-name='zj_file_uses_cufile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_uses_cufile'>
      <parameter type-id='7bf4127b' name='file'/>
      <parameter type-id='3ff5601b' name='device'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_get_stats' mangled-name='zj_file_get_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_get_stats'>
      <parameter type-id='7bf4127b' name='file'/>
      <parameter type-id='7f5287c2' name='stats'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_run' mangled-name='zj_file_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_run'>
      <parameter type-id='d9c65e46' name='io'/>
      <parameter type-id='78c01427' name='bytes'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_start' mangled-name='zj_file_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_start'>
      <parameter type-id='d9c65e46' name='io'/>
      <parameter type-id='e86ba3ba' name='transfer'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_enqueue' mangled-name='zj_file_enqueue' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_enqueue'>
      <parameter type-id='d9c65e46' name='io'/>
      <parameter type-id='e86ba3ba' name='transfer'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_transfer_wait' mangled-name='zj_file_transfer_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_transfer_wait'>
      <parameter type-id='afa64127' name='transfer'/>
      <parameter type-id='a0eb0f08' name='seconds'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='zj_file_transfer_result' mangled-name='zj_file_transfer_result' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_transfer_result'>
      <parameter type-id='afa64127' name='transfer'/>
      <parameter type-id='78c01427' name='bytes'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_transfer_cancel' mangled-name='zj_file_transfer_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_transfer_cancel'>
      <parameter type-id='980189b4' name='transfer'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='zj_file_transfer_free' mangled-name='zj_file_transfer_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_transfer_free'>
      <parameter type-id='980189b4' name='transfer'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_file_report_lost_write' mangled-name='zj_file_report_lost_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_report_lost_write'>
      <parameter type-id='80f4b756' name='message'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_file_batch_submit' mangled-name='zj_file_batch_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_batch_submit'>
      <parameter type-id='d9c65e46' name='ios'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='4a9e5f5b' name='batch'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_batch_wait' mangled-name='zj_file_batch_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_batch_wait'>
      <parameter type-id='5aedcfb2' name='batch'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='a0eb0f08' name='seconds'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='zj_file_batch_status' mangled-name='zj_file_batch_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_batch_status'>
      <parameter type-id='5aedcfb2' name='batch'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='4aafb922' name='ended'/>
      <parameter type-id='78c01427' name='bytes'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_file_batch_cancel' mangled-name='zj_file_batch_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_batch_cancel'>
      <parameter type-id='31abe833' name='batch'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_file_batch_free' mangled-name='zj_file_batch_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_file_batch_free'>
      <parameter type-id='31abe833' name='batch'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_cufile_start_stats' mangled-name='zj_cufile_start_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_start_stats'>
      <parameter type-id='3ff5601b' name='level'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_stop_stats' mangled-name='zj_cufile_stop_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_stop_stats'>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_reset_stats' mangled-name='zj_cufile_reset_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_reset_stats'>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_get_stats_level' mangled-name='zj_cufile_get_stats_level' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_stats_level'>
      <parameter type-id='4aafb922' name='level'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cufile_get_stats' mangled-name='zj_cufile_get_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cufile_get_stats'>
      <parameter type-id='3ff5601b' name='level'/>
      <parameter type-id='d22d7aca' name='stats'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_doctor_run' mangled-name='zj_doctor_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_doctor_run'>
      <parameter type-id='13d5cd81' name='options'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='ee25d7dc' name='report'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_doctor_report_text' mangled-name='zj_doctor_report_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_doctor_report_text'>
      <parameter type-id='1bb41729' name='report'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_doctor_report_json' mangled-name='zj_doctor_report_json' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_doctor_report_json'>
      <parameter type-id='1bb41729' name='report'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_doctor_report_free' mangled-name='zj_doctor_report_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_doctor_report_free'>
      <parameter type-id='5450221e' name='report'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_open' mangled-name='zj_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_open'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='e045dd42' name='options'/>
      <parameter type-id='6e9a9b0e' name='node'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_remote_scheme' mangled-name='zj_remote_scheme' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_remote_scheme'>
      <parameter type-id='80f4b756' name='location'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='zj_group_open' mangled-name='zj_group_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_group_open'>
      <parameter type-id='fbe01695' name='group'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='6e9a9b0e' name='node'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_group_list' mangled-name='zj_group_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_group_list'>
      <parameter type-id='fbe01695' name='group'/>
      <parameter type-id='f30b7aa7' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_node_get_info' mangled-name='zj_node_get_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_node_get_info'>
      <parameter type-id='fbe01695' name='node'/>
      <return type-id='92fcb0f4'/>
    </function-decl>
    <function-decl name='zj_node_free' mangled-name='zj_node_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_node_free'>
      <parameter type-id='6b539950' name='node'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_array_chunk_bounds' mangled-name='zj_array_chunk_bounds' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_chunk_bounds'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='9da381c4' name='index'/>
      <parameter type-id='cb785ebf' name='start'/>
      <parameter type-id='cb785ebf' name='stop'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_array_chunk_runs' mangled-name='zj_array_chunk_runs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_chunk_runs'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='ca816579' name='runs'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='78c01427' name='count'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_array_chunk_at' mangled-name='zj_array_chunk_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_chunk_at'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='505bed1a' name='position'/>
      <parameter type-id='cb785ebf' name='starts'/>
      <parameter type-id='cb785ebf' name='stops'/>
      <parameter type-id='26a90f95' name='key'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_array_list_chunks' mangled-name='zj_array_list_chunks' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_list_chunks'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='9da381c4' name='most'/>
      <parameter type-id='4061de70' name='list'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_chunk_list_get_info' mangled-name='zj_chunk_list_get_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_chunk_list_get_info'>
      <parameter type-id='7a377d4f' name='list'/>
      <return type-id='64829662'/>
    </function-decl>
    <function-decl name='zj_chunk_list_at' mangled-name='zj_chunk_list_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_chunk_list_at'>
      <parameter type-id='7a377d4f' name='list'/>
      <parameter type-id='9da381c4' name='index'/>
      <parameter type-id='cb785ebf' name='starts'/>
      <parameter type-id='cb785ebf' name='stops'/>
      <parameter type-id='26a90f95' name='key'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_chunk_list_free' mangled-name='zj_chunk_list_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_chunk_list_free'>
      <parameter type-id='b6976dfa' name='list'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_array_chunks_version' mangled-name='zj_array_chunks_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_chunks_version'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='f30b7aa7' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_create' mangled-name='zj_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_create'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='80f4b756' name='spec'/>
      <parameter type-id='3ff5601b' name='existing'/>
      <parameter type-id='e045dd42' name='options'/>
      <parameter type-id='6e9a9b0e' name='node'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_group_create' mangled-name='zj_group_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_group_create'>
      <parameter type-id='fbe01695' name='group'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='80f4b756' name='spec'/>
      <parameter type-id='3ff5601b' name='existing'/>
      <parameter type-id='6e9a9b0e' name='node'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_group_erase' mangled-name='zj_group_erase' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_group_erase'>
      <parameter type-id='fbe01695' name='group'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_group_consolidate' mangled-name='zj_group_consolidate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_group_consolidate'>
      <parameter type-id='fbe01695' name='group'/>
      <parameter type-id='6e9a9b0e' name='changed'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_node_update_attributes' mangled-name='zj_node_update_attributes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_node_update_attributes'>
      <parameter type-id='fbe01695' name='node'/>
      <parameter type-id='80f4b756' name='updates'/>
      <parameter type-id='80f4b756' name='removed'/>
      <parameter type-id='6e9a9b0e' name='changed'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_array_resize' mangled-name='zj_array_resize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_resize'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='505bed1a' name='shape'/>
      <parameter type-id='b59d7dce' name='ndim'/>
      <parameter type-id='6e9a9b0e' name='changed'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_keys_open' mangled-name='zj_keys_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_open'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='e045dd42' name='options'/>
      <parameter type-id='2eb0f326' name='keys'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_keys_free' mangled-name='zj_keys_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_free'>
      <parameter type-id='4ee15028' name='keys'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_keys_list' mangled-name='zj_keys_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_list'>
      <parameter type-id='0ed5b6d5' name='keys'/>
      <parameter type-id='f30b7aa7' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_keys_read' mangled-name='zj_keys_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_read'>
      <parameter type-id='0ed5b6d5' name='keys'/>
      <parameter type-id='80f4b756' name='key'/>
      <parameter type-id='242fa526' name='visit'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_keys_copy' mangled-name='zj_keys_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_copy'>
      <parameter type-id='0ed5b6d5' name='source'/>
      <parameter type-id='0ed5b6d5' name='target'/>
      <parameter type-id='80f4b756' name='key'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_keys_erase' mangled-name='zj_keys_erase' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_erase'>
      <parameter type-id='0ed5b6d5' name='keys'/>
      <parameter type-id='80f4b756' name='key'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_keys_lock' mangled-name='zj_keys_lock' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_keys_lock'>
      <parameter type-id='0ed5b6d5' name='keys'/>
      <parameter type-id='387e29c9' name='lock'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_lock_free' mangled-name='zj_lock_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_lock_free'>
      <parameter type-id='caf8b099' name='lock'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_array_select' mangled-name='zj_array_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_select'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='9ecdcc72' name='selectors'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_array_points' mangled-name='zj_array_points' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_points'>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='c09480dd' name='coordinates'/>
      <parameter type-id='b59d7dce' name='ndim'/>
      <parameter type-id='505bed1a' name='shape'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_stack' mangled-name='zj_view_stack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_stack'>
      <parameter type-id='c99927e9' name='views'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_concat' mangled-name='zj_view_concat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_concat'>
      <parameter type-id='c99927e9' name='views'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_select' mangled-name='zj_view_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_select'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='9ecdcc72' name='selectors'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_ranges' mangled-name='zj_view_ranges' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_ranges'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='505bed1a' name='starts'/>
      <parameter type-id='505bed1a' name='stops'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_crops' mangled-name='zj_view_crops' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_crops'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='b59d7dce' name='ndim'/>
      <parameter type-id='505bed1a' name='starts'/>
      <parameter type-id='505bed1a' name='lengths'/>
      <parameter type-id='9f7200cf' name='flips'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_reshape' mangled-name='zj_view_reshape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_reshape'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='b59d7dce' name='ndim'/>
      <parameter type-id='505bed1a' name='shape'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_transpose' mangled-name='zj_view_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_transpose'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='1f526493' name='axes'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_pad' mangled-name='zj_view_pad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_pad'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='505bed1a' name='before'/>
      <parameter type-id='505bed1a' name='after'/>
      <parameter type-id='3ff5601b' name='mode'/>
      <parameter type-id='eaa32e2f' name='value'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_astype' mangled-name='zj_view_astype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_astype'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='3ff5601b' name='kind'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_cast_element' mangled-name='zj_cast_element' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_cast_element'>
      <parameter type-id='3ff5601b' name='from_kind'/>
      <parameter type-id='b59d7dce' name='from_size'/>
      <parameter type-id='eaa32e2f' name='from'/>
      <parameter type-id='3ff5601b' name='to_kind'/>
      <parameter type-id='b59d7dce' name='to_size'/>
      <parameter type-id='eaa32e2f' name='to'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_mask' mangled-name='zj_view_mask' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_mask'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='a6370261' name='values'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_rescale' mangled-name='zj_view_rescale' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_rescale'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='a0eb0f08' name='scale'/>
      <parameter type-id='a0eb0f08' name='offset'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_normalize' mangled-name='zj_view_normalize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_normalize'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='a6370261' name='mean'/>
      <parameter type-id='a6370261' name='deviation'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='a6370261' name='nan'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_normalize_broadcast' mangled-name='zj_view_normalize_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_normalize_broadcast'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='a6370261' name='mean'/>
      <parameter type-id='505bed1a' name='mean_shape'/>
      <parameter type-id='a6370261' name='deviation'/>
      <parameter type-id='505bed1a' name='deviation_shape'/>
      <parameter type-id='a6370261' name='nan'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_clip' mangled-name='zj_view_clip' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_clip'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='eaa32e2f' name='low'/>
      <parameter type-id='eaa32e2f' name='high'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_where' mangled-name='zj_view_where' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_where'>
      <parameter type-id='b8dba386' name='source'/>
      <parameter type-id='b8dba386' name='mask'/>
      <parameter type-id='eaa32e2f' name='other'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_get_info' mangled-name='zj_view_get_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_get_info'>
      <parameter type-id='b8dba386' name='view'/>
      <return type-id='4abef60d'/>
    </function-decl>
    <function-decl name='zj_view_byte_size' mangled-name='zj_view_byte_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_byte_size'>
      <parameter type-id='b8dba386' name='view'/>
      <parameter type-id='78c01427' name='size'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_view_free' mangled-name='zj_view_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_free'>
      <parameter type-id='3593ad7f' name='view'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_read' mangled-name='zj_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_read'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='b8dba386' name='view'/>
      <parameter type-id='cef1093f' name='destination'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_read_async' mangled-name='zj_read_async' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_read_async'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='b8dba386' name='view'/>
      <parameter type-id='cef1093f' name='destination'/>
      <parameter type-id='8f92235e' name='flags'/>
      <parameter type-id='40bef713' name='request'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_request_wait' mangled-name='zj_request_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_request_wait'>
      <parameter type-id='5f590a78' name='request'/>
      <parameter type-id='a0eb0f08' name='seconds'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='zj_request_result' mangled-name='zj_request_result' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_request_result'>
      <parameter type-id='5f590a78' name='request'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_request_cancel' mangled-name='zj_request_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_request_cancel'>
      <parameter type-id='6bd4a4ab' name='request'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='zj_request_on_end' mangled-name='zj_request_on_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_request_on_end'>
      <parameter type-id='6bd4a4ab' name='request'/>
      <parameter type-id='376a7c87' name='completion'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_request_free' mangled-name='zj_request_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_request_free'>
      <parameter type-id='6bd4a4ab' name='request'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_view_from_memory' mangled-name='zj_view_from_memory' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_view_from_memory'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='136cb986' name='values'/>
      <parameter type-id='b59d7dce' name='ndim'/>
      <parameter type-id='505bed1a' name='shape'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_write' mangled-name='zj_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_write'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='b8dba386' name='view'/>
      <parameter type-id='136cb986' name='source'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_write_async' mangled-name='zj_write_async' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_write_async'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='b8dba386' name='view'/>
      <parameter type-id='136cb986' name='source'/>
      <parameter type-id='40bef713' name='request'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_array_append' mangled-name='zj_array_append' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_array_append'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='fbe01695' name='array'/>
      <parameter type-id='3ff5601b' name='axis'/>
      <parameter type-id='505bed1a' name='shape'/>
      <parameter type-id='b59d7dce' name='ndim'/>
      <parameter type-id='136cb986' name='source'/>
      <parameter type-id='6e9a9b0e' name='changed'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_create_from' mangled-name='zj_create_from' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_create_from'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='80f4b756' name='spec'/>
      <parameter type-id='136cb986' name='source'/>
      <parameter type-id='3ff5601b' name='existing'/>
      <parameter type-id='e045dd42' name='options'/>
      <parameter type-id='6e9a9b0e' name='node'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_group_create_from' mangled-name='zj_group_create_from' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_group_create_from'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='fbe01695' name='group'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='80f4b756' name='spec'/>
      <parameter type-id='136cb986' name='source'/>
      <parameter type-id='3ff5601b' name='existing'/>
      <parameter type-id='6e9a9b0e' name='node'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_wait_for_writes' mangled-name='zj_wait_for_writes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_wait_for_writes'>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_context_finish' mangled-name='zj_context_finish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_context_finish'>
      <parameter type-id='ba20c889' name='context'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_report_lost_writes' mangled-name='zj_report_lost_writes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_report_lost_writes'>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='zj_set_interrupt_check' mangled-name='zj_set_interrupt_check' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_set_interrupt_check'>
      <parameter type-id='b9b212f5' name='interrupted'/>
      <parameter type-id='eaa32e2f' name='user'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_sparse_open' mangled-name='zj_sparse_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_sparse_open'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='1991d7e0' name='groups'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='3ff5601b' name='kind'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='8535a76e' name='matrix'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_sparse_free' mangled-name='zj_sparse_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_sparse_free'>
      <parameter type-id='b4fd97b0' name='matrix'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='zj_sparse_dense' mangled-name='zj_sparse_dense' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_sparse_dense'>
      <parameter type-id='0a1f290d' name='matrix'/>
      <parameter type-id='ac79dccf' name='view'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_sparse_count_entries' mangled-name='zj_sparse_count_entries' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_sparse_count_entries'>
      <parameter type-id='0a1f290d' name='matrix'/>
      <parameter type-id='505bed1a' name='rows'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='cb785ebf' name='entries'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <function-decl name='zj_sparse_read_async' mangled-name='zj_sparse_read_async' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='zj_sparse_read_async'>
      <parameter type-id='ba20c889' name='context'/>
      <parameter type-id='0a1f290d' name='matrix'/>
      <parameter type-id='505bed1a' name='rows'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='907d5f4a' name='destination'/>
      <parameter type-id='40bef713' name='request'/>
      <parameter type-id='e2f329f6' name='error'/>
      <return type-id='82a92acf'/>
    </function-decl>
    <var-decl name='type_zj_status' type-id='a3112d4b' mangled-name='type_zj_status' visibility='default' elf-symbol-id='type_zj_status'/>
    <var-decl name='type_zj_error' type-id='b82293a0' mangled-name='type_zj_error' visibility='default' elf-symbol-id='type_zj_error'/>
    <var-decl name='type_zj_credentials' type-id='eeb13930' mangled-name='type_zj_credentials' visibility='default' elf-symbol-id='type_zj_credentials'/>
    <var-decl name='type_zj_store_callbacks' type-id='3e778fe0' mangled-name='type_zj_store_callbacks' visibility='default' elf-symbol-id='type_zj_store_callbacks'/>
    <var-decl name='type_zj_codec_call_info' type-id='e4ada41a' mangled-name='type_zj_codec_call_info' visibility='default' elf-symbol-id='type_zj_codec_call_info'/>
    <var-decl name='type_zj_codec_hook' type-id='ef377a0a' mangled-name='type_zj_codec_hook' visibility='default' elf-symbol-id='type_zj_codec_hook'/>
    <var-decl name='type_zj_decoder' type-id='a54cbc1b' mangled-name='type_zj_decoder' visibility='default' elf-symbol-id='type_zj_decoder'/>
    <var-decl name='type_zj_encoder' type-id='367c81e3' mangled-name='type_zj_encoder' visibility='default' elf-symbol-id='type_zj_encoder'/>
    <var-decl name='type_zj_io' type-id='0dd500bd' mangled-name='type_zj_io' visibility='default' elf-symbol-id='type_zj_io'/>
    <var-decl name='type_zj_context_options' type-id='e57c3d34' mangled-name='type_zj_context_options' visibility='default' elf-symbol-id='type_zj_context_options'/>
    <var-decl name='type_zj_context_info' type-id='c34aa1e2' mangled-name='type_zj_context_info' visibility='default' elf-symbol-id='type_zj_context_info'/>
    <var-decl name='type_zj_stat' type-id='a6d9b7cc' mangled-name='type_zj_stat' visibility='default' elf-symbol-id='type_zj_stat'/>
    <var-decl name='type_zj_cufile_library' type-id='3a4d9c00' mangled-name='type_zj_cufile_library' visibility='default' elf-symbol-id='type_zj_cufile_library'/>
    <var-decl name='type_zj_cufile_properties' type-id='efae700c' mangled-name='type_zj_cufile_properties' visibility='default' elf-symbol-id='type_zj_cufile_properties'/>
    <var-decl name='type_zj_cufile_parameter_kind' type-id='100f767a' mangled-name='type_zj_cufile_parameter_kind' visibility='default' elf-symbol-id='type_zj_cufile_parameter_kind'/>
    <var-decl name='type_zj_compat_mode' type-id='e313e91f' mangled-name='type_zj_compat_mode' visibility='default' elf-symbol-id='type_zj_compat_mode'/>
    <var-decl name='type_zj_file_stats' type-id='2de75394' mangled-name='type_zj_file_stats' visibility='default' elf-symbol-id='type_zj_file_stats'/>
    <var-decl name='type_zj_file_io' type-id='defc6c49' mangled-name='type_zj_file_io' visibility='default' elf-symbol-id='type_zj_file_io'/>
    <var-decl name='type_zj_cufile_count' type-id='5b4c5c04' mangled-name='type_zj_cufile_count' visibility='default' elf-symbol-id='type_zj_cufile_count'/>
    <var-decl name='type_zj_cufile_counters' type-id='823f44e0' mangled-name='type_zj_cufile_counters' visibility='default' elf-symbol-id='type_zj_cufile_counters'/>
    <var-decl name='type_zj_cufile_gpu_stats' type-id='e53fc1f5' mangled-name='type_zj_cufile_gpu_stats' visibility='default' elf-symbol-id='type_zj_cufile_gpu_stats'/>
    <var-decl name='type_zj_cufile_stats' type-id='2064cdbc' mangled-name='type_zj_cufile_stats' visibility='default' elf-symbol-id='type_zj_cufile_stats'/>
    <var-decl name='type_zj_missing' type-id='edcd584b' mangled-name='type_zj_missing' visibility='default' elf-symbol-id='type_zj_missing'/>
    <var-decl name='type_zj_consolidated' type-id='57484796' mangled-name='type_zj_consolidated' visibility='default' elf-symbol-id='type_zj_consolidated'/>
    <var-decl name='type_zj_open_options' type-id='7b76ff0f' mangled-name='type_zj_open_options' visibility='default' elf-symbol-id='type_zj_open_options'/>
    <var-decl name='type_zj_kind' type-id='530c95d7' mangled-name='type_zj_kind' visibility='default' elf-symbol-id='type_zj_kind'/>
    <var-decl name='type_zj_string' type-id='0a61ed27' mangled-name='type_zj_string' visibility='default' elf-symbol-id='type_zj_string'/>
    <var-decl name='type_zj_data_type' type-id='95741073' mangled-name='type_zj_data_type' visibility='default' elf-symbol-id='type_zj_data_type'/>
    <var-decl name='type_zj_codec_kind' type-id='9e703e44' mangled-name='type_zj_codec_kind' visibility='default' elf-symbol-id='type_zj_codec_kind'/>
    <var-decl name='type_zj_codec_traits' type-id='70724528' mangled-name='type_zj_codec_traits' visibility='default' elf-symbol-id='type_zj_codec_traits'/>
    <var-decl name='type_zj_array_info' type-id='708c05fc' mangled-name='type_zj_array_info' visibility='default' elf-symbol-id='type_zj_array_info'/>
    <var-decl name='type_zj_node_info' type-id='81f52fc3' mangled-name='type_zj_node_info' visibility='default' elf-symbol-id='type_zj_node_info'/>
    <var-decl name='type_zj_chunk_run' type-id='90f63f51' mangled-name='type_zj_chunk_run' visibility='default' elf-symbol-id='type_zj_chunk_run'/>
    <var-decl name='type_zj_chunk_list_info' type-id='83921941' mangled-name='type_zj_chunk_list_info' visibility='default' elf-symbol-id='type_zj_chunk_list_info'/>
    <var-decl name='type_zj_existing' type-id='7802bd90' mangled-name='type_zj_existing' visibility='default' elf-symbol-id='type_zj_existing'/>
    <var-decl name='type_zj_selector_kind' type-id='3de270e3' mangled-name='type_zj_selector_kind' visibility='default' elf-symbol-id='type_zj_selector_kind'/>
    <var-decl name='type_zj_selector' type-id='dd16b093' mangled-name='type_zj_selector' visibility='default' elf-symbol-id='type_zj_selector'/>
    <var-decl name='type_zj_view_info' type-id='39df4094' mangled-name='type_zj_view_info' visibility='default' elf-symbol-id='type_zj_view_info'/>
    <var-decl name='type_zj_pad_mode' type-id='71918f1c' mangled-name='type_zj_pad_mode' visibility='default' elf-symbol-id='type_zj_pad_mode'/>
    <var-decl name='type_zj_destination' type-id='ab1aa3da' mangled-name='type_zj_destination' visibility='default' elf-symbol-id='type_zj_destination'/>
    <var-decl name='type_zj_source' type-id='a3b728db' mangled-name='type_zj_source' visibility='default' elf-symbol-id='type_zj_source'/>
    <var-decl name='type_zj_csr_destination' type-id='aa173c8d' mangled-name='type_zj_csr_destination' visibility='default' elf-symbol-id='type_zj_csr_destination'/>
    <var-decl name='constant_ZJ_DEVICE_CPU' type-id='b8bdc657' mangled-name='constant_ZJ_DEVICE_CPU' visibility='default' elf-symbol-id='constant_ZJ_DEVICE_CPU'/>
    <var-decl name='constant_ZJ_WHOLE_VALUE' type-id='faee94a7' mangled-name='constant_ZJ_WHOLE_VALUE' visibility='default' elf-symbol-id='constant_ZJ_WHOLE_VALUE'/>
    <var-decl name='constant_ZJ_FROM_END' type-id='cbb599c8' mangled-name='constant_ZJ_FROM_END' visibility='default' elf-symbol-id='constant_ZJ_FROM_END'/>
    <var-decl name='constant_ZJ_STORE_NO_CONSOLIDATED' type-id='19ac976b' mangled-name='constant_ZJ_STORE_NO_CONSOLIDATED' visibility='default' elf-symbol-id='constant_ZJ_STORE_NO_CONSOLIDATED'/>
    <var-decl name='constant_ZJ_STORE_NO_MARKERS' type-id='d307f035' mangled-name='constant_ZJ_STORE_NO_MARKERS' visibility='default' elf-symbol-id='constant_ZJ_STORE_NO_MARKERS'/>
    <var-decl name='constant_ZJ_STORE_METADATA_FIRST' type-id='6607ecac' mangled-name='constant_ZJ_STORE_METADATA_FIRST' visibility='default' elf-symbol-id='constant_ZJ_STORE_METADATA_FIRST'/>
    <var-decl name='constant_ZJ_CODEC_LOSSY' type-id='314b8471' mangled-name='constant_ZJ_CODEC_LOSSY' visibility='default' elf-symbol-id='constant_ZJ_CODEC_LOSSY'/>
    <var-decl name='constant_ZJ_CODEC_READ_ONLY' type-id='30fad51a' mangled-name='constant_ZJ_CODEC_READ_ONLY' visibility='default' elf-symbol-id='constant_ZJ_CODEC_READ_ONLY'/>
    <var-decl name='constant_ZJ_CODEC_CHECKSUM' type-id='59526676' mangled-name='constant_ZJ_CODEC_CHECKSUM' visibility='default' elf-symbol-id='constant_ZJ_CODEC_CHECKSUM'/>
    <var-decl name='constant_ZJ_CODEC_HOOKED' type-id='6f8a9ff1' mangled-name='constant_ZJ_CODEC_HOOKED' visibility='default' elf-symbol-id='constant_ZJ_CODEC_HOOKED'/>
    <var-decl name='constant_ZJ_CODEC_VERSION_BOUND' type-id='69d4bee2' mangled-name='constant_ZJ_CODEC_VERSION_BOUND' visibility='default' elf-symbol-id='constant_ZJ_CODEC_VERSION_BOUND'/>
    <var-decl name='constant_ZJ_KEY_SIZE' type-id='1ed29be1' mangled-name='constant_ZJ_KEY_SIZE' visibility='default' elf-symbol-id='constant_ZJ_KEY_SIZE'/>
    <var-decl name='constant_ZJ_READ_LEND_THREAD' type-id='63212325' mangled-name='constant_ZJ_READ_LEND_THREAD' visibility='default' elf-symbol-id='constant_ZJ_READ_LEND_THREAD'/>
    <function-type size-in-bits='64' id='9efbfb11'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='b3738d83'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1cc1555d'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='997ae768'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='8fb9b948'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='997ae768'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1cad69fe'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='997ae768'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e5814d40'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='997ae768'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1d116ef5'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9496ab9b'/>
      <parameter type-id='997ae768'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='bf63d087'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='82a92acf'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1a81754c'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='b62a7f8f'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='997ae768'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
