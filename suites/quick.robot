*** Settings ***
Documentation       The first run: what post-quantum security costs, beside what it replaces.
...
...                 It times a key exchange, a signature and a TLS handshake, classical and post-quantum, in one
...                 library. It then times five algorithms in liboqs, in each variant that the platform has.
...                 Each executable must give the right answers before it is timed.
...
...                 Tunnels run from host A through gateway A, a shaped link and gateway B to host B. Each trial
...                 is proven by the SAs at both ends and by a capture on the link. Without the privileges for
...                 tunnels, those tests are skipped, and say what would enable them.

Library             pqlab.keywords


*** Variables ***
${LIBRARY}              wolfssl
${ANSWER_TIME_LIMIT}    1s
${ALGORITHMS}           ML-KEM-768, Kyber768, ML-DSA-65, Dilithium3, Falcon-512
${TIME_LIMIT}           0.5s
${PRECISION}            2%
${RATE}                 100Mbit/s
${SECONDS}              1
${TRIALS}               3


*** Test Cases ***
A Key Exchange And A Signature
    [Documentation]    Each takes turns with the classical algorithm that it replaces.
    [Tags]    micro    estimate:60s
    Measure Algorithms    ML-KEM-768    ML-DSA-65    builds=${LIBRARY}
    ...    precision=${PRECISION}    time_limit=${ANSWER_TIME_LIMIT}

A TLS Handshake
    [Documentation]    Classical, hybrid and fully post-quantum. No second library is built to witness them.
    [Tags]    tls    estimate:45s
    Measure TLS Handshakes    builds=${LIBRARY}    peer=none
    ...    precision=${PRECISION}    time_limit=${ANSWER_TIME_LIMIT}

Cycles Of Every Operation
    [Documentation]    The fastest code and the portable code, in alternation.
    [Tags]    micro    estimate:75s
    ${builds} =    Get Builds Of Every Variant    liboqs
    Measure Algorithms    ${ALGORITHMS}    builds=${builds}    precision=${PRECISION}    time_limit=${TIME_LIMIT}

An IKE Handshake
    [Documentation]    Classical, with a PPK, and with ML-KEM as a second key exchange.
    [Tags]    tunnel    estimate:70s
    Measure Tunnels In Alternation    classical    ppk    hybrid    measure=handshake    seconds=1    trials=${TRIALS}

Goodput Of Every Tunnel
    [Documentation]    TCP through no tunnel, a classical one, one with a PPK, and two nested.
    [Tags]    tunnel    estimate:25s
    Measure Tunnels In Alternation    plain    classical    ppk    nested
    ...    rate=${RATE}    seconds=${SECONDS}    trials=${TRIALS}
