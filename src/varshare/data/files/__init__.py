"""Files as a source.

locate     what was typed -> files, each with its format
reader     one file -> runs of Arrow arrays: columnar, json_lines, statistical, and the two kinds
           of grid, delimited (records, tokens) and excel, which have a header to find
pieces     all the files -> one stream of runs, which can name their rows. Text is read once
search     suspects, by their total_labels -> the rows that the rule in totals leaves out
source     pieces -> numbers and labels, as `data.columns` decides
"""
