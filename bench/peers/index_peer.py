"""Makes a folder searchable with LlamaIndex's default reader and splitter, and its BM25 retriever.

Usage: python index_peer.py FOLDER QUESTION

Prints the seconds that this took, by the clock and of CPU, and the question's best file.
"""

import sys
import time
from importlib import import_module


def main() -> None:
    folder, question = sys.argv[1:]
    core = import_module("llama_index.core")
    retrievers = import_module("llama_index.retrievers.bm25")
    import_module("llama_index.readers.file")  # or else it is imported on the clock
    splitter = core.node_parser.SentenceSplitter()

    began, spent = time.perf_counter(), time.process_time()
    # By default it takes all that is under ~/.cache for hidden.
    pages = core.SimpleDirectoryReader(folder, exclude_hidden=False).load_data()
    nodes = splitter.get_nodes_from_documents(pages)
    retriever = retrievers.BM25Retriever.from_defaults(nodes=nodes, similarity_top_k=10)
    seconds = time.perf_counter() - began, time.process_time() - spent
    print(*seconds, retriever.retrieve(question)[0].metadata["file_name"])


if __name__ == "__main__":
    main()
