"""Plain questions on two of FinanceBench's filings. A model wrote them, from the filings' text.

Each has a pattern that a right answer matches.
"""

QUESTIONS = {
    "BOEING_2022_10K": {
        "How many employees did Boeing have at the end of 2022?": r"\b156,?000\b",
        "How many of the employees are in a union?": r"\b50,?000\b|\b32 ?%",
        "In which year was Boeing first incorporated?": r"\b1916\b",
        "How much floor space does the company have?": r"\b87 million",
        "How many shareholders of record are there?": r"\b88,?322\b",
        "What is the stock's ticker symbol?": r"\bBA\b",
        "Which firm audits the accounts?": r"Deloitte",
        "Who is the chief executive?": r"Calhoun",
        "Who is the chief financial officer?": r"Brian (J\. )?West",
        "What were total revenues in 2022?": r"\b66,?608\b|\b66\.6",
    },
    "ADOBE_2015_10K": {
        "How many people work at Adobe?": r"\b13,?893\b",
        "In which year was Adobe first incorporated?": r"\b1983\b",
        "In which city are the headquarters?": r"San Jose",
        "How many holders of record does the stock have?": r"\b1,?215\b",
        "How much did Adobe pay for Fotolia?": r"\b807\.5\b",
        "What did it cost to buy the East and West Towers?": r"\b143\.2\b",
        "How much was spent on advertising in fiscal 2015?": r"\b113\.6\b",
        "Which firm audits the accounts?": r"KPMG",
        "Who is the chief financial officer?": r"Garrett",
        "What was total revenue in fiscal 2015?": r"\b4,?795\b|\b4\.(8|80|79\d*) billion",
    },
}
