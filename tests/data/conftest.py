from data_files import files as files
