*** Settings ***
Documentation       Whether the executables that are timed give the right answers. This is not a FIPS validation.
...
...                 Each build reproduces its published KAT digests, runs NIST's ACVP vectors and Wycheproof's as
...                 far as its API allows, and refuses what is not valid. Every pair of builds exchanges keys,
...                 ciphertexts and signatures. With --set LEAKS=True, decapsulation is also tested for timing
...                 leaks. A failed key-check or signature-check is shown, and the pinned libraries have some. It
...                 fails the test only with --set ALLOW_LAX=False.

Library             pqlab.keywords


*** Variables ***
${ALGORITHMS}       ML-KEM, Kyber, ML-DSA, Dilithium, Falcon-512, Falcon-1024
${BUILDS}           liboqs, liboqs:portable, pqclean, pqclean:portable, openssl
${VECTORS}          ${EMPTY}
${LEAKS}            False
${ALLOW_LAX}        True


*** Test Cases ***
Every Build Gives The Right Answers
    [Documentation]    The fastest code and the portable code of each library.
    [Tags]    conformance
    Check Conformance    ${ALGORITHMS}    builds=${BUILDS}    vectors=${VECTORS}    leaks=${LEAKS}
    ...    allow_lax=${ALLOW_LAX}

Every Scenario Is Marked Against Policy
    [Documentation]    CNSA 2.0 and NIST IR 8547. The marks are in the report, beside the algorithms'.
    [Tags]    policy    once
    Mark Scenarios Against Policy
