//! Analyses and transformations of cranepipe's IR.
