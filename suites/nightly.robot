*** Settings ***
Documentation       A lab's night: conformance, cycles, tunnels and gates, on all that the lab file has.
...
...                 Each platform checks its builds, times them, and sets them against their baselines. Then the
...                 testbeds take the tunnels. A dead board fails its own tests, and no others. An empty variable
...                 leaves its test out. docs/nightly.md has the budget, resuming, and a timer.

Library             pqlab.keywords


*** Variables ***
${BUILDS}               all
${ML_KEM}               ML-KEM
${KYBER}                Kyber
${ML_DSA}               ML-DSA
${DILITHIUM}            Dilithium
${FALCON}               Falcon-512, Falcon-1024
${OTHERS}               X25519, ECDSA-P256
${TIME_LIMIT}           2s
${TLS_GROUPS}           X25519MLKEM768
${TLS_BUILDS}           ${BUILDS}
${SCENARIOS}            plain, classical, ppk, hybrid, nested
${IKE_SCENARIOS}        ${SCENARIOS}
${RATE}                 ${EMPTY}
${SECONDS}              3
${TRIALS}               4
${THRESHOLD}            1%
${TUNNEL_THRESHOLD}     5%
${TLS_THRESHOLD}        5%
${CLAIMS}               ${EMPTY}


*** Test Cases ***
Conformance
    [Documentation]    Known answers, ACVP, rejection and interoperation.
    [Tags]    conformance    estimate:1min
    Check Conformance    ${ML_KEM}    ${KYBER}    ${ML_DSA}    ${DILITHIUM}    ${FALCON}    ${OTHERS}
    ...    builds=${BUILDS}

ML-KEM
    [Documentation]    The builds take turns, here and below.
    [Tags]    micro    estimate:2min
    Measure Family    ${ML_KEM}

Kyber
    [Documentation]    The draft of ML-KEM.
    [Tags]    micro    estimate:20s
    Measure Family    ${KYBER}

ML-DSA
    [Documentation]    Signing retries at random, so it takes the most inputs.
    [Tags]    micro    estimate:2min
    Measure Family    ${ML_DSA}

Dilithium
    [Documentation]    The draft of ML-DSA.
    [Tags]    micro    estimate:20s
    Measure Family    ${DILITHIUM}

Falcon
    [Documentation]    Its key generation takes milliseconds.
    [Tags]    micro    estimate:1min
    Measure Family    ${FALCON}

Other Algorithms
    [Documentation]    By default, the classical ones that those above replace.
    [Tags]    micro    estimate:30s
    Measure Family    ${OTHERS}

No Operation Got Slower
    [Documentation]    A build that has changed is timed again, in alternation with its baseline's.
    [Tags]    gate    always    estimate:5s
    Nothing Should Regress    ${THRESHOLD}    kind=micro

TLS Handshakes
    [Documentation]    Classical, hybrid and fully post-quantum, through memory.
    [Tags]    tls    estimate:1min
    Skip If    not $TLS_GROUPS    No TLS group is set.
    ${having} =    Get Builds That Have TLS    ${TLS_BUILDS}
    Skip If    not $having    None of the builds has TLS.
    Measure TLS Handshakes    ${TLS_GROUPS}    builds=${having}    time_limit=${TIME_LIMIT}

No TLS Handshake Got Dearer
    [Documentation]    Against the spread of earlier nights.
    [Tags]    gate    always    estimate:1s
    Nothing Should Regress    ${TLS_THRESHOLD}    kind=tls

Goodput
    [Documentation]    The scenarios take turns, on every testbed.
    [Tags]    tunnel    estimate:2min
    Skip If    not $SCENARIOS    No scenario is set.
    Measure Tunnels In Alternation    ${SCENARIOS}    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}

IKE Handshakes
    [Documentation]    The time, the bytes and the responder's CPU time of each scenario that has a tunnel.
    [Tags]    tunnel    handshake    estimate:1min
    Skip If    $IKE_SCENARIOS in ("", "plain")    No scenario with a handshake is set.
    Measure Tunnels In Alternation    ${IKE_SCENARIOS}    measure=handshake    seconds=1    trials=${TRIALS}

No Tunnel Got Slower
    [Documentation]    Against the spread of earlier nights.
    [Tags]    tunnel    gate    always    estimate:1s
    Nothing Should Regress    ${TUNNEL_THRESHOLD}    kind=tunnel

The Lab's Claims Hold
    [Documentation]    CLAIMS is the path of a claims file.
    [Tags]    gate    once    always    estimate:1s
    Skip If    not $CLAIMS    No claims file is set.
    Claims Should Hold    ${CLAIMS}


*** Keywords ***
Measure Family
    [Documentation]    A build that has none of the family is passed over.
    [Arguments]    ${algorithms}
    Skip If    not $algorithms    No algorithm is set.
    ${having} =    Get Builds That Have    ${algorithms}    builds=${BUILDS}
    Skip If    not $having    None of the builds has ${algorithms}.
    Measure Algorithms    ${algorithms}    builds=${having}    time_limit=${TIME_LIMIT}
