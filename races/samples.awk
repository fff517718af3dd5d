# Reads the tests' names, and then jcstress's log. Prints each test's samples; fails if one has none, or was not OK.
NR == FNR { tests[++count] = $0; next }
/^\.+ \[/ { test = $3; inRun = 0; if ($2 != "[OK]") failure[test] = $2 }
/^ +Fork: / { inRun = 1 } # the summaries repeat the forks' figures
inRun && match($0, /[0-9,]+ +<?[0-9.]+% /) {
    split(substr($0, RSTART), fields, " ")
    gsub(",", "", fields[1])
    samples[test] += fields[1]
}
END {
    for (i = 1; i <= count; i++) {
        test = tests[i]
        verdict = test in failure ? failure[test] : samples[test] > 0 ? "[OK]" : "[NOT RUN]"
        printf "%-10s %12.0f  %s\n", verdict, samples[test], test
        failed = failed || verdict != "[OK]"
    }
    exit failed || count == 0
}
