"""The interface to cvxpy's solvers, and solvers for programs with special structure.

Start reading at the module for each job. The rest are parts of these.

    conic                 any cvxpy problem, by any installed solver
    separation            the cutting-plane method
    column_generation     the reweighting problem over any witness set, from its oracle
    reweighting, packing  min λmax(Σ wᵢ Aᵢ), by `saddle` if it is small and else by `low_rank`
    matrix_set            max ⟨S, H⟩ over a set that is stated in cvxpy
    sparse_sdp            max ⟨S, H⟩ over H ⪰ 0 with tr H ≤ 1 and ‖H‖₁ ≤ k
    sphere_sdp            the sum-of-squares bound on a homogeneous polynomial on the sphere
    dense_sdp             a general SDP with large blocks
    newton                a penalised sum of convex functions of linear predictions
    quasi_newton          a sum of losses that is known only by its gradients
"""
